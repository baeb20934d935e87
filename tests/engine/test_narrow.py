"""Narrow rows are read as they are, and give the bits of their float32 copy."""

import pickle
import sys
from types import SimpleNamespace

import dask.array as da
import ml_dtypes
import numpy as np
import pytest
from allocations import assert_peak_below
from sklearn.base import clone

import centroidal as ct
from centroidal.engine.init.wide import shortlists
from centroidal.kernels.runtime import widening
from centroidal.kernels.runtime.widening import Widened
from centroidal.rows import checks
from centroidal.rows.sphere import as_directions, unit_rows

TYPES = [np.float16, ml_dtypes.bfloat16, np.int8, np.uint8]


@pytest.fixture
def never_copied(monkeypatch):
    monkeypatch.setattr(checks, "COPIED_ELEMENTS", 0)


def blobs(n, d, dtype):
    rng = np.random.default_rng(0)
    return (rng.normal(60, 15, (20, d))[rng.integers(20, size=n)] + rng.normal(0, 9, (n, d))).clip(0, 127).astype(dtype)


def every_value(dtype):
    size = np.dtype(dtype).itemsize
    return np.resize(np.arange(256**size, dtype=f"u{size}"), (2000, 37)).view(dtype)


def assert_same_values(found, expected):
    is_number = ~np.isnan(expected)
    assert np.array_equal(np.isnan(found), ~is_number)
    assert found[is_number].tobytes() == expected[is_number].tobytes()


def assert_same_fit(found, expected):
    assert found.centers.dtype == np.float32
    assert found.centers.tobytes() == expected.centers.tobytes()
    assert (found.inertia, found.n_iter) == (expected.inertia, expected.n_iter)
    assert np.array_equal(np.asarray(found.labels), expected.labels)


@pytest.mark.parametrize("dtype", TYPES)
def test_every_value_is_widened_exactly(dtype):
    X = every_value(dtype)
    rows, expected = Widened(checks.as_stored_matrix(X)), X.astype(np.float32)
    assert np.shares_memory(rows.stored, X)
    assert_same_values(np.asarray(pickle.loads(pickle.dumps(rows))), expected)
    assert_same_values(rows[np.array([5, 0, 5])], expected[[5, 0, 5]])
    assert_same_values(rows[::-7, 3], expected[::-7, 3])
    assert_same_values(checks.as_matrix(X[:, ::2]), expected[:, ::2])


def test_half_floats_need_no_instruction(monkeypatch):
    import numba

    monkeypatch.setattr(widening, "HAS_HALF_FLOATS", False)
    X = every_value(np.float16)
    numba.njit(widening._widen.py_func)(Widened(X), out := np.empty(X.shape, np.float32))
    assert_same_values(out, X.astype(np.float32))


@pytest.mark.usefixtures("never_copied")
def test_rows_scaled_as_they_are_read_equal_a_scaled_copy():
    X = blobs(300, 37, np.float32) * np.float32(10.0) ** np.arange(-30, 30, dtype=np.float32).repeat(5)[:, None]
    X[3], X[4] = 0, np.eye(37)[2]
    directions, is_zero = as_directions(checks.as_matrix(X), 1)
    assert np.shares_memory(directions.stored, X)
    assert np.flatnonzero(is_zero).tolist() == [3]
    assert_same_values(np.asarray(directions), unit_rows(X)[0])
    assert np.allclose(np.linalg.norm(np.asarray(directions), axis=1), ~is_zero)


# Each type and metric compiles the kernels anew, so two pairs stand for all.
@pytest.mark.parametrize(("dtype", "metric"), [(np.float16, "euclidean"), (np.uint8, "cosine")])
def test_fits_equal_those_of_the_float32_copy(dtype, metric, monkeypatch, tmp_path):
    X = blobs(3000, 67, dtype)
    X[7], X[100:200] = 0, X[0]
    wide = X.astype(np.float32)
    cases = [{"effort": effort} for effort in ("auto", "quick", "quick-balanced")]
    cases += [{"init": "box", "effort": "plain"}, {"init": lambda rows, k, _: rows[300 : 300 + k], "effort": "plain"}]
    expected = [ct.kmeans(wide, 64, metric=metric, **options) for options in cases]
    streamed = ct.kmeans(np.array_split(wide, 3), 8, metric=metric, memory="4MB")
    model = ct.KMeans.from_centers(expected[0].centers, metric=metric)
    answers = model.predict(wide), model.transform(wide), model.score(wide)

    monkeypatch.setattr(checks, "COPIED_ELEMENTS", 0)
    monkeypatch.setattr(shortlists, "affords_codes", lambda *_: False)  # as for many rows of a byte each
    for options, result in zip(cases, expected, strict=True):
        assert_same_fit(ct.kmeans(X, 64, metric=metric, **options), result)
    np.save(tmp_path / "rows.npy", X)
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    for source in (mapped, np.array_split(X, 3), da.from_array(X, chunks=(1000, -1))):
        assert_same_fit(ct.kmeans(source, 8, metric=metric, memory="4MB"), streamed)
    for found, answer in zip((model.predict(X), model.transform(X), model.score(X)), answers, strict=True):
        assert np.asarray(found).tobytes() == np.asarray(answer).tobytes()


@pytest.mark.parametrize(
    ("estimator", "d"),
    [(ct.KMeans(20), 1), (ct.KMeans(20), 3), (ct.MiniBatchKMeans(5), 19), (ct.BisectingKMeans(5), 19)],
    ids=str,
)
def test_few_columns_and_other_estimators_read_narrow_rows(estimator, d, monkeypatch):
    X = blobs(20_000, d, np.float16)
    expected = clone(estimator).fit(X.astype(np.float32))
    monkeypatch.setattr(checks, "COPIED_ELEMENTS", 0)
    found = clone(estimator).fit(X)
    assert found.cluster_centers_.tobytes() == expected.cluster_centers_.tobytes()
    assert np.array_equal(found.predict(X), expected.labels_)


@pytest.mark.parametrize(("dtype", "metric"), [(np.float16, "euclidean"), (np.uint8, "cosine")])
def test_no_wider_copy_is_made(dtype, metric):
    X = np.tile(blobs(1000, 512, dtype), (40, 1))
    model = ct.KMeans(4, init=X[:4], metric=metric, max_iter=2)
    assert_peak_below(X.nbytes // 2, lambda: model.fit(X).score(X))


@pytest.mark.usefixtures("never_copied")
@pytest.mark.parametrize("dtype", TYPES[:2])
@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_bad_values_are_refused_with_their_place(dtype, value, word):
    X = blobs(9000, 67, dtype)
    X[8765, 43] = value
    for source in (X, np.array_split(X, 4)):
        with pytest.raises(ct.InputError, match=f"row 8765, column 43 is {word}"):
            ct.kmeans(source, 3)
    if dtype == np.float16:
        with pytest.raises(ct.InputError, match=f"row 8765, column 43 is {word}"):
            ct.KMeans.from_centers(X[:3]).predict(X)


class Tensor:
    """What is used of Torch's, which has no NumPy view while it needs gradients, nor ever of bfloat16."""

    layout = "strided"

    def __init__(self, array, requires_grad=True, device="cpu"):
        self.array, self.requires_grad, self.device = array, requires_grad, SimpleNamespace(type=device)
        self.shape, self.dtype, self.itemsize = array.shape, array.dtype.name, array.itemsize

    def __array__(self, *_, **__):
        return self.numpy()

    def detach(self):
        return Tensor(self.array, False)

    def view(self, dtype):
        return Tensor(self.array.view(dtype), self.requires_grad)

    def float(self):
        return Tensor(self.array.astype(np.float32), self.requires_grad)

    def is_floating_point(self):
        return "float" in self.dtype

    def numpy(self, force=False):
        assert force or not self.requires_grad
        assert self.array.dtype.type.__module__ == "numpy"
        return self.array


@pytest.mark.parametrize("dtype", [np.float32, np.float16, ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn])
def test_tensors_of_any_float_type_are_taken(dtype, monkeypatch, tmp_path):
    torch = SimpleNamespace(Tensor=Tensor, strided="strided", bfloat16="bfloat16", int16="int16")
    monkeypatch.setitem(sys.modules, "torch", torch)
    X = blobs(200, 5, dtype)
    wide, weights = X.astype(np.float32), X[:, 0]
    expected = ct.kmeans(wide, 3, sample_weight=wide[:, 0], init=wide[:3])
    assert_same_fit(ct.kmeans(Tensor(X), 3, sample_weight=Tensor(weights), init=Tensor(X[:3])), expected)
    assert_same_fit(ct.kmeans(X, 3, sample_weight=weights, init=X[:3]), expected)
    assert_same_fit(ct.kmeans([Tensor(X[:90]), Tensor(X[90:])], 3), ct.kmeans([wide], 3))
    assert_same_fit(ct.kmeans([Tensor(row) for row in X], 3), ct.kmeans(wide, 3))
    ct.KMeans(3, init=Tensor(X[:3])).fit(Tensor(X)).save(tmp_path / "model.json")
    assert np.array_equal(ct.load(tmp_path / "model.json").init, wide[:3])
    assert np.array_equal(ct.read_table(Tensor(X)).to_numpy(), wide)
    with pytest.raises(ct.InputError, match=r"\.cpu\(\)"):
        ct.kmeans(Tensor(X, device="cuda"), 3)
