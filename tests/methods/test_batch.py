import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import centroidal as ct
from centroidal.methods import batch


def assert_as_single_calls(found, Xs, k, each=None, **options):
    assert len(found.inertia) == len(Xs)
    for number, X in enumerate(Xs):
        single = ct.kmeans(X, k, **options, **{name: values[number] for name, values in (each or {}).items()})
        count = len(single.centers)
        np.testing.assert_array_equal(found.centers[number][:count], single.centers, strict=True)
        np.testing.assert_array_equal(found.labels[number], single.labels, strict=True)
        np.testing.assert_array_equal(found.sizes[number][:count], single.sizes, strict=True)
        assert found.inertia[number] == single.inertia


@pytest.mark.parametrize("options", [{}, {"effort": "quick", "random_state": 3}, {"metric": "cosine"}])
@pytest.mark.parametrize("d", [1, 4])
@pytest.mark.filterwarnings("ignore::centroidal.FewerClustersWarning")
def test_side_by_side_each_result_is_the_single_calls(options, d, monkeypatch):
    monkeypatch.setattr(batch, "_WORTH_THREADS", 0)
    Xs = np.random.default_rng(0).normal(size=(300, 5, d)).transpose(1, 0, 2)
    found = ct.kmeans_batch(Xs, 6, n_threads=3, **options)
    assert (found.centers.shape, found.labels.shape, found.sizes.shape) == ((5, 6, d), (5, 300), (5, 6))
    assert_as_single_calls(found, Xs, 6, **options)


VALUES = {
    "smooth": lambda rng, shape: rng.normal(size=shape),
    "repeated": lambda rng, shape: rng.integers(-4, 5, size=shape) * -1.0,
    "neighbouring floats": lambda rng, shape: 2.0**23 + rng.integers(40, size=shape),
    "all scales": lambda rng, shape: rng.lognormal(0, 12, size=shape),
}


@pytest.mark.parametrize("kind", VALUES)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.filterwarnings("ignore::centroidal.FewerClustersWarning")
@given(seed=st.integers(0, 2**32), n=st.integers(1, 60), share=st.floats(0, 1))
def test_columns_that_are_solved_together_get_the_single_calls_bits(kind, dtype, seed, n, share):
    Xs, k = VALUES[kind](np.random.default_rng(seed), (3, n, 1)).astype(dtype), 1 + int(share**2 * (n - 1))
    assert_as_single_calls(ct.kmeans_batch(Xs, k), Xs, k)


def test_a_list_may_mix_shapes_and_kinds():
    rng = np.random.default_rng(0)
    Xs = [rng.normal(size=shape) for shape in [(40, 1), (30, 3), (50, 1), (40, 1)]]
    Xs += [Xs[0].astype(np.float32), Xs[2].tolist(), sparse.csr_array(Xs[1])]
    found = ct.kmeans_batch(iter(Xs), 3)
    assert isinstance(found.labels, list)
    assert_as_single_calls(found, Xs, 3)


@pytest.mark.parametrize("d", [1, 2])
def test_each_problem_has_its_own_weights_and_start(d):
    rng = np.random.default_rng(0)
    Xs, weights = rng.normal(size=(3, 50, d)), rng.integers(4, size=(3, 50))
    for each in ({"sample_weight": weights}, {"init": Xs[:, :3]}, {"init": Xs[:, :3].tolist()}):
        assert_as_single_calls(ct.kmeans_batch(Xs, 3, **each), Xs, 3, each)
    assert_as_single_calls(ct.kmeans_batch(Xs, 3, init=Xs[0, :3]), Xs, 3, init=Xs[0, :3])


def test_a_generator_gives_the_same_results_on_any_threads(monkeypatch):
    monkeypatch.setattr(batch, "_WORTH_THREADS", 0)
    Xs = np.random.default_rng(0).normal(size=(8, 300, 4))
    one, four = (ct.kmeans_batch(Xs, 9, random_state=np.random.default_rng(1), n_threads=n) for n in (1, 4))
    np.testing.assert_array_equal(one.labels, four.labels)


def test_a_problem_with_few_distinct_rows_repeats_its_last_centre():
    with pytest.warns(ct.FewerClustersWarning):
        found = ct.kmeans_batch(np.array([[5.0, 7, 5, 5], [0, 1, 10, 20]])[:, :, None], 3)
    assert found.centers[:, :, 0].tolist() == [[5, 7, 7], [0.5, 10, 20]]
    assert found.sizes.tolist() == [[3, 1, 0], [2, 1, 1]]


@pytest.mark.parametrize("d", [1, 2])
@pytest.mark.parametrize(
    ("value", "words"), [(np.nan, "is NaN"), (-np.inf, "is infinity"), (1e200, "beyond the limit")]
)
def test_the_first_bad_problem_is_named(d, value, words):
    Xs = np.random.default_rng(0).normal(size=(6, 20, d))
    Xs[[2, 4], 7, 0] = value
    with pytest.raises(ct.InputError, match=f"In problem 2: X at row 7, column 0 .*{words}"):
        ct.kmeans_batch(Xs, 3)


@pytest.mark.parametrize(
    ("Xs", "options", "words"),
    [
        (np.ones((4, 5)), {}, r"Xs\[:, :, None\]"),
        ([], {}, "no problem"),
        ({"a": np.ones((4, 5))}, {}, "is a dict"),
        ([np.eye(3), np.eye(1)], {}, "In problem 1: k=2 is above"),
        ([np.eye(3)], {"sample_weight": np.ones(3)}, "each of the 1 problems"),
        ([np.eye(3)], {"checkpoint": "file"}, "no option 'checkpoint'"),
        ([np.eye(3)], {"effort": "more"}, "^effort must be"),
    ],
)
def test_bad_arguments_are_refused(Xs, options, words):
    with pytest.raises(ct.InputError, match=words):
        ct.kmeans_batch(Xs, 2, **options)
