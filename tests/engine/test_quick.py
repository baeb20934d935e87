"""The quick efforts on wide rows: approximate training, and exact labels."""

import numpy as np
import oracles
import pytest
from scipy.sparse import csr_array

import centroidal as ct
from centroidal.engine.init.wide import shortlists, training
from centroidal.engine.lloyd.numbering import ranking
from centroidal.kernels.runtime.compiler import read_only
from centroidal.rows.dense import DenseRows

K = 64
EFFORTS = ["quick", "quick-balanced"]


def vectors(n=4_000, d=100):
    return oracles.blobs(n, d, 30).astype(np.float32)


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_labels_and_inertia_are_exact_and_near_those_of_lloyd(effort, metric):
    X = vectors()
    result = ct.kmeans(X, K, effort=effort, metric=metric, record_centers=True)
    rows, half = (X / np.linalg.norm(X, axis=1, keepdims=True), 2) if metric == "cosine" else (X, 1)
    np.testing.assert_array_equal(result.labels, oracles.nearest(rows, result.centers))
    assert result.inertia == pytest.approx(oracles.inertia(rows, result.centers, result.labels) / half, rel=1e-6)
    assert (result.n_iter, len(result.center_history), result.history.tolist()) == (1, 2, [result.inertia])
    assert result.sizes.tolist() == sorted(np.bincount(result.labels, minlength=K), reverse=True)
    assert result.inertia < 1.01 * ct.kmeans(X, K, metric=metric, init=X[:K], max_iter=10).inertia


@pytest.mark.parametrize("effort", EFFORTS)
def test_threads_order_repeats_and_storage_change_nothing(effort):
    X, counts = vectors(2_000), np.arange(2_000) % 3
    result = ct.kmeans(X, K, sample_weight=counts, effort=effort, n_threads=1)
    oracles.assert_same_bits(ct.kmeans(X, K, sample_weight=counts, effort=effort, n_threads=3), result)
    others = [
        ct.kmeans(X.repeat(counts, axis=0)[::-1], K, effort=effort),
        ct.kmeans(csr_array(X), K, sample_weight=counts, effort=effort),
        ct.kmeans(np.array_split(X.repeat(counts, axis=0), 3), K, effort=effort),
    ]
    for other in others:
        np.testing.assert_allclose(other.centers, result.centers, atol=1e-5)


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("distance", [30, 1e3, 1e7])
@pytest.mark.parametrize("n", [4_000, 20_000])  # the second is more than a coreset
def test_a_small_far_group_survives(effort, distance, n):
    X = vectors(n, 64)
    X[:5] += distance
    labels = ct.kmeans(X, K, effort=effort).labels
    assert not set(labels[:5]) & set(labels[5:])


def test_groups_too_tight_for_bytes_are_clustered_as_well_as_ever():
    X = vectors().astype(np.float64)
    X[::2] += 1e5
    assert ct.kmeans(X, K, effort="quick").inertia < 1.03 * ct.kmeans(X, K, effort="plain", n_init=1).inertia


def test_regions_cost_little_inertia_and_keep_a_far_group(monkeypatch):
    X = vectors(6_000, 64)
    X[:5] += 30
    whole = ct.kmeans(X, 512, effort="quick")
    monkeypatch.setattr(training, "_MAX_AT_ONCE", 100)
    monkeypatch.setattr(training, "_SEEDS_PER_REGION", 8)
    result = ct.kmeans(X, 512, effort="quick")
    assert whole.inertia != result.inertia < 1.02 * whole.inertia
    assert not set(result.labels[:5]) & set(result.labels[5:])


def test_seeds_are_drawn_as_by_k_means_plus_plus():
    places, weights = np.array([0.0, 1, 3, 7]), np.array([1.0, 2, 1, 0.5])
    rows = DenseRows(read_only((places[:, None] * np.ones(64)).astype(np.float32)))
    lists = shortlists.Shortlists(rows, np.arange(4, dtype=np.int32), weights, 3)
    expected, seen, rng = np.zeros(4), np.zeros(4), np.random.default_rng(0)
    squares = np.subtract.outer(places, places) ** 2
    for a, b, c in ((a, b, c) for a in range(4) for b in range(4) for c in range(4) if len({a, b, c}) == 3):
        second, third = weights * squares[a], weights * np.minimum(squares[a], squares[b])
        expected[6 - a - b - c] += weights[a] / weights.sum() * second[b] / second.sum() * third[c] / third.sum()
    for _ in range(2_000):
        seen[6 - training.seed(lists, 3, "k-means++", rng).sum()] += 1 / 2_000
    np.testing.assert_allclose(seen, expected, atol=0.03)


@pytest.mark.parametrize("d", [2, 64])
def test_balancing_evens_out_the_lists(d):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6_000, 3)) @ rng.normal(size=(3, d)) * rng.lognormal(size=(6_000, 1)).clip(max=4)
    usual, even = (ct.kmeans(X, K, effort=effort).sizes for effort in EFFORTS)
    assert even.max() < 0.6 * usual.max()
    assert even.std() < 0.6 * usual.std()


def test_a_checkpoint_remembers_that_centres_are_trained(tmp_path, monkeypatch):
    X, path = vectors(), tmp_path / "fit.ckpt"
    with monkeypatch.context() as patch:
        patch.setattr("centroidal.engine.fit.label_only", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            ct.kmeans(X, K, effort="quick", checkpoint=path)
    resumed = ct.kmeans(X, K, effort="quick", checkpoint=path)
    np.testing.assert_array_equal(resumed.centers, ct.kmeans(X, K, effort="quick").centers)


def test_centres_alike_in_their_first_columns_are_ranked_by_the_rest():
    centers, sizes = np.random.default_rng(0).integers(2, size=(200, 9)).astype(float), np.arange(200) % 2
    expected = sorted(range(200), key=lambda j: (-sizes[j], *centers[j]))
    assert ranking(centers, sizes).tolist() == expected


def test_on_narrow_rows_ten_quick_passes_end_below_a_dozen_plain_ones():
    X = np.random.default_rng(0).normal(size=(40_000, 8)).astype(np.float32)
    quick = ct.kmeans(X, 100, effort="quick", record_centers=True)
    oracles.assert_consistent(X, quick)
    assert quick.n_iter == 10
    assert quick.inertia < ct.kmeans(X, 100, init=quick.center_history[0], max_iter=12, tol=0).inertia


@pytest.mark.parametrize("effort", EFFORTS)
def test_hubs_get_no_centre_of_their_own(effort, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6_000, 256)).astype(np.float32)
    X[:28] = 0.7 * rng.normal(size=256) + 0.01 * X[:28]

    def searched_by():
        """The share of rows for which the hubs' centre is among the nearest tenth."""
        result = ct.kmeans(X, 128, effort=effort)
        squares = oracles.squared_distances(X[::10], result.centers)
        return np.mean(squares[:, result.labels[0]] < np.quantile(squares, 0.1, axis=1))

    assert searched_by() > 0.1
    monkeypatch.setattr(training, "_HUB_WEIGHT", 1)
    assert searched_by() < 0.01


def test_rows_at_the_middle_are_no_hubs_if_they_hold_much_of_the_weight():
    X, weights = np.random.default_rng(0).normal(size=(6_000, 128)).astype(np.float32), np.ones(6_000)
    X[:10], weights[:10] = 0.6 * X[:10], 3_000
    own_centres = ct.kmeans(X, 100, sample_weight=weights, init=X[:100], max_iter=5)
    for seed in range(6):
        result = ct.kmeans(X, 100, sample_weight=weights, effort="quick", random_state=seed)
        assert result.inertia < 1.05 * own_centres.inertia


def test_a_small_group_midway_between_far_ones_is_no_hub():
    X = np.random.default_rng(0).normal(size=(6_000, 64)).astype(np.float32)
    X[10::2] += 5
    X[11::2] -= 5
    result = ct.kmeans(X, K, effort="quick")
    assert not set(result.labels[:10]) & set(result.labels[10:])


def test_heavy_rows_keep_the_seeds_that_were_drawn_for_them():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(6_000, 128)).astype(np.float32), rng.lognormal(0, 3, 6_000)

    def usual_inertia(**options):
        """One fit's varies by 5% with the seed, and so with the kind of processor."""
        fits = (ct.kmeans(X, 100, sample_weight=weights, n_init=1, random_state=seed, **options) for seed in range(32))
        return np.mean([fit.inertia for fit in fits])

    # The ratio is about 1.05, and 1.11 if seeds may leave their rows.
    assert usual_inertia(effort="quick") < 1.08 * usual_inertia(effort="plain", init="plain-k-means++")
