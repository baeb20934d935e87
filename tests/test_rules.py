"""The rules that every result obeys, whatever the effort, the algorithm and the size of the input."""

import numpy as np
import oracles
import pandas as pd
import polars as pl
import pytest

import centroidal as ct

# The rules hold wherever a fit stops, so short fits test them as well as long ones.
BRIEF = {"n_init": 1, "max_iter": 12}


def close_centers(result, expected):
    np.testing.assert_allclose(result.centers, expected.centers, rtol=0, atol=100 * np.finfo(result.centers.dtype).eps)


class TestLabelsCentersAndInertiaBelongTogether:
    def test_after_a_fit(self, problem, effort, algorithm):
        X, k = problem
        result = ct.kmeans(X, k, effort=effort, algorithm=algorithm, **BRIEF)
        oracles.assert_consistent(X, result)
        assert result.centers.shape == (k, X.shape[1])
        np.testing.assert_array_equal(ct.KMeans.from_centers(result.centers).predict(X), result.labels)

    def test_after_one_weighted_pass(self, problem, algorithm):
        X, k = problem
        weights = np.random.default_rng(1).exponential(size=len(X))
        result = ct.kmeans(X, k, init=X[:k], max_iter=1, sample_weight=weights, algorithm=algorithm)
        oracles.assert_consistent(X, result, weights)

    @pytest.mark.parametrize("d", [1, 2, 40])
    def test_a_tie_goes_to_the_lower_index(self, d):
        rng = np.random.default_rng(0)
        X, centers = rng.integers(4, size=(20_000, d)), rng.integers(4, size=(30, d))
        np.testing.assert_array_equal(ct.KMeans.from_centers(centers).predict(X), oracles.nearest(X, centers))

    def test_on_a_grid_where_numbering_can_move_tied_rows(self, effort):
        X = np.indices((5, 5)).reshape(2, -1).T.astype(float)
        for seed in range(20):
            result = ct.kmeans(X, 2 + seed % 7, effort=effort, random_state=seed, n_init=1)
            oracles.assert_consistent(X, result)
            assert np.all(np.diff(result.sizes) <= 0)

    def test_the_algorithm_does_not_change_them(self, problem, algorithm):
        X, k = problem
        result = ct.kmeans(X, k, init=X[:k], max_iter=8, tol=0, algorithm=algorithm, on_empty="drop")
        expected = oracles.lloyd(X, X[:k], max_iter=8)
        np.testing.assert_array_equal(result.labels, expected.labels)
        close_centers(result, expected)
        assert result.history == pytest.approx(expected.history, rel=1e-9)


class TestOffsetsDoNoHarm:
    def test_far_from_the_origin(self, problem, algorithm):
        X, k = problem
        X = X + (1e4 if X.dtype == np.float32 else 1e12)
        result = ct.kmeans(X, k, algorithm=algorithm, **BRIEF)
        oracles.assert_consistent(X, result)
        np.testing.assert_array_equal(ct.KMeans.from_centers(result.centers).predict(X), result.labels)

    def test_a_shift_keeps_the_partition(self, problem):
        X, k = problem
        X = np.round(X.astype(np.float64) * 2**20) / 2**20  # So that adding the offset rounds nothing.
        near, far = (ct.kmeans(rows, k, init=rows[:k], **BRIEF) for rows in (X, X + 2**22))
        np.testing.assert_array_equal(far.labels, near.labels)
        assert far.inertia == pytest.approx(near.inertia, rel=1e-8)

    def test_close_centers_in_groups_far_apart(self, problem, algorithm):
        X, k = problem
        X[::2] += 5e3 if X.dtype == np.float32 else 1e9
        oracles.assert_consistent(X, ct.kmeans(X, k, init=X[:k], algorithm=algorithm, **BRIEF))

    def test_distances_keep_their_digits(self, problem):
        X, k = problem
        X = X + 1e4
        expected = np.sqrt(oracles.squared_distances(X, X[:k]))
        np.testing.assert_allclose(ct.KMeans.from_centers(X[:k]).transform(X), expected, rtol=1e-4)


class TestThreadsDoNotChangeTheBits:
    def test_of_a_seeded_fit(self, problem, effort):
        X, k = problem
        one, three = (ct.kmeans(X, k, effort=effort, n_threads=count, **BRIEF) for count in (1, 3))
        oracles.assert_same_bits(three, one)

    def test_of_weighted_passes(self, problem, algorithm):
        X, k = problem
        options = {"init": X[:k], "sample_weight": np.random.default_rng(1).random(len(X)), "algorithm": algorithm}
        one, two, five = (ct.kmeans(X, k, n_threads=count, **options, **BRIEF) for count in (1, 2, 5))
        oracles.assert_same_bits(two, one)
        oracles.assert_same_bits(five, one)


class TestRowOrderDoesNotMatter:
    def test_shuffled_rows_keep_their_labels(self, problem, effort):
        X, k = problem
        order = np.random.default_rng(1).permutation(len(X))
        result, shuffled = (ct.kmeans(rows, k, effort=effort, **BRIEF) for rows in (X, X[order]))
        np.testing.assert_array_equal(shuffled.labels, result.labels[order])
        close_centers(shuffled, result)

    @pytest.mark.parametrize("init", ["k-means++", "plain-k-means++", "random", "box"])
    def test_a_small_input_keeps_its_bits(self, effort, init):
        rng = np.random.default_rng(0)
        X, order = rng.random((400, 3)), rng.permutation(400)
        result, shuffled = (ct.kmeans(rows, 6, effort=effort, init=init, n_init=2) for rows in (X, X[order]))
        np.testing.assert_array_equal(shuffled.labels, result.labels[order])
        np.testing.assert_array_equal(shuffled.centers, result.centers)
        assert shuffled.inertia == result.inertia

    def test_clusters_are_numbered_by_falling_size(self, problem, effort):
        assert np.all(np.diff(ct.kmeans(*problem, effort=effort, **BRIEF).sizes) <= 0)

    def test_by_weight_and_then_by_center(self, effort):
        X = [[5, 1], [5, 0], [9, 9], [-3, 7]]
        result = ct.kmeans(X, 4, sample_weight=[1, 1, 2.5, 1], effort=effort)
        assert result.centers.tolist() == [[9, 9], [-3, 7], [5, 0], [5, 1]]

    def test_given_centers_keep_their_order(self, effort):
        result = ct.kmeans([[0], [1], [2], [10], [11], [20]], 3, init=[[19], [0], [12]], effort=effort)
        assert result.centers.tolist() == [[20], [1], [10.5]]


class TestWeights:
    def test_whole_numbers_act_as_repeated_rows(self, problem, effort):
        X, k = problem
        counts = np.random.default_rng(1).integers(4, size=len(X))
        weighted = ct.kmeans(X, k, sample_weight=counts, effort=effort, **BRIEF)
        repeated = ct.kmeans(np.repeat(X, counts, axis=0), k, effort=effort, **BRIEF)
        np.testing.assert_array_equal(np.repeat(weighted.labels, counts), repeated.labels)
        np.testing.assert_array_equal(weighted.sizes, repeated.sizes)
        close_centers(weighted, repeated)
        assert weighted.inertia == pytest.approx(repeated.inertia, rel=1e-9)

    @pytest.mark.parametrize("init", ["k-means++", "box"])
    def test_rows_of_weight_zero_affect_nothing(self, problem, effort, init):
        X, k = problem
        padded, weights = np.vstack([X[:50] * 1000, X]), np.repeat([0, 1], [50, len(X)])
        result = ct.kmeans(padded, k, sample_weight=weights, init=init, effort=effort, **BRIEF)
        expected = ct.kmeans(X, k, init=init, effort=effort, **BRIEF)
        np.testing.assert_array_equal(result.labels[50:], expected.labels)
        close_centers(result, expected)
        oracles.assert_consistent(padded, result, weights)

    def test_they_do_not_lift_the_limit_on_k(self):
        with pytest.raises(ct.InputError, match="k=3 is above the number of rows"):
            ct.kmeans([[0], [1]], 3, sample_weight=[5, 5])


class TestNoClusterIsEmpty:
    @pytest.mark.parametrize("max_iter", [1, 12])
    def test_from_a_start_where_one_center_takes_every_row(self, problem, algorithm, max_iter):
        X, k = problem
        result = ct.kmeans(X, k, init=np.full((k, X.shape[1]), 100), algorithm=algorithm, max_iter=max_iter)
        assert len(result.centers) == k
        oracles.assert_consistent(X, result)

    def test_with_barely_enough_distinct_rows(self, problem, effort):
        X, k = problem
        X[k:] = X[0]
        result = ct.kmeans(X, k, effort=effort, **BRIEF)
        assert result.sizes.tolist() == [len(X) - k + 1] + [1] * (k - 1)
        assert result.inertia == 0

    @pytest.mark.parametrize("given", [False, True])
    def test_too_few_distinct_rows_are_returned_with_a_warning(self, problem, effort, given):
        X, k = problem
        copies = X[np.arange(len(X)) % 4]
        with pytest.warns(ct.FewerClustersWarning, match="only 4 distinct rows"):
            result = ct.kmeans(copies, k, effort=effort, init=X[-k:] if given else "k-means++")
        np.testing.assert_array_equal(result.centers[result.labels], copies)
        assert (len(result.centers), result.inertia) == (4, 0)

    def test_rows_of_weight_zero_and_the_sign_of_zero_are_not_distinct(self, effort):
        with pytest.warns(ct.FewerClustersWarning, match="only 2 distinct rows"):
            result = ct.kmeans([[0.0], [-0.0], [5], [6]], 3, sample_weight=[1, 1, 1, 0], effort=effort)
        assert result.labels.tolist() == [0, 0, 1, 1]


def read_only(X):
    X.flags.writeable = False
    return X


FORMS = {
    "columns first": np.asfortranarray,
    "strided": lambda X: np.repeat(X, 2, axis=1)[:, ::2],
    "backwards": lambda X: X[::-1].copy()[::-1],
    "read-only": read_only,
    "big-endian": lambda X: X.astype(">f8"),
    "unaligned": lambda X: np.frombuffer(b"\0" + X.tobytes(), offset=1).reshape(X.shape),
    "int64": lambda X: X.astype(np.int64),
    "uint8": lambda X: X.astype(np.uint8),
    "float16": lambda X: X.astype(np.float16),
    "objects": lambda X: X.astype(object),
    "lists": lambda X: X.tolist(),
    "pandas": pd.DataFrame,
    "pandas, nullable": lambda X: pd.DataFrame(X).convert_dtypes(),
    "polars": pl.DataFrame,
}


class TestInput:
    def test_is_never_changed(self, problem, effort):
        X, k = problem
        given = X, X[:k].copy(), np.linspace(0, 2, len(X))
        copies = [array.copy() for array in given]
        for init in ("k-means++", given[1]):
            model = ct.KMeans(k, init=init, effort=effort, copy_x=False, **BRIEF)
            model.fit(X, sample_weight=given[2]).score(X, sample_weight=given[2])
            assert not any(np.shares_memory(model.cluster_centers_, array) for array in given)
        for array, copy in zip(given, copies, strict=True):
            np.testing.assert_array_equal(array, copy)
            assert array.flags.writeable

    @pytest.mark.parametrize("form", FORMS)
    def test_of_any_form_gives_the_same_result(self, form):
        X = np.random.default_rng(0).integers(200, size=(300, 4)).astype(float)
        wide = X.astype(np.float32) if form in ("uint8", "float16") else X
        expected, given = ct.kmeans(wide, 5, **BRIEF), FORMS[form](X)
        oracles.assert_same_bits(ct.kmeans(given, 5, **BRIEF), expected)
        np.testing.assert_array_equal(ct.KMeans(5, **BRIEF).fit(given).predict(given), expected.labels)

    def test_may_be_a_file_mapped_read_only(self, problem, tmp_path):
        X, k = problem
        np.save(tmp_path / "rows.npy", X)
        mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
        result = ct.kmeans(mapped, k, init=X[:k], **BRIEF)
        oracles.assert_same_bits(result, ct.kmeans(X, k, init=X[:k], **BRIEF))
        assert result.centers.dtype == X.dtype
