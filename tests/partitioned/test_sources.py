"""Where parts come from, what they may cost, and what becomes of faults and interruptions."""

import os
import subprocess
import sys
import tempfile

import numpy as np
import pandas as pd
import pytest
from oracles import assert_same_bits, blobs
from partitioned.agreement import assert_same

import centroidal as ct
from centroidal import progress
from centroidal.api import kmeans
from centroidal.engine.fit import fit_in_memory as in_memory
from centroidal.errors import InputError
from centroidal.estimators.kmeans import KMeans
from centroidal.partitioned import sources
from centroidal.partitioned.budget import MemoryBudget

X = blobs(20_000, 4, 5).astype(np.float32)


@pytest.fixture(scope="module")
def expected():
    return in_memory(X, 5)


@pytest.fixture
def npy(tmp_path):
    np.save(tmp_path / "rows.npy", X)
    return tmp_path / "rows.npy"


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


class OnDisk:
    """As an HDF5 or Zarr array: it is read by slices."""

    shape, dtype, chunks = X.shape, X.dtype, (1000, 4)

    def __getitem__(self, rows):
        assert rows.stop - rows.start < 1000
        return X[rows]


SOURCES = {
    "mapped": lambda path: np.load(path, mmap_mode="r"),
    "sliced": lambda _: OnDisk(),
    "list": lambda _: np.split(X, [0, 10, 10, 15_000]),
    "iterator": lambda _: iter(np.array_split(X, 7)),
    "function": lambda _: lambda: (pd.DataFrame(chunk, columns=list("abcd")) for chunk in np.array_split(X, 3)),
    "array": lambda _: np.asfortranarray(X),
}


@pytest.mark.parametrize("kind", SOURCES)
def test_every_source_gives_the_same_and_leaves_no_file(kind, npy, expected, scratch):
    result = kmeans(SOURCES[kind](npy), 5, memory="1MB")
    assert isinstance(result.labels, np.memmap)
    assert_same(result, expected)
    assert not os.listdir(scratch)


def test_a_file_is_labelled_part_by_part(npy, expected):
    np.save(npy, np.asfortranarray(X.astype(">f4")))
    with sources.from_npy(npy, memory="2MB") as parts:
        labels = kmeans(parts, 5).labels
    assert len(parts.pieces) > 10
    np.testing.assert_array_equal(labels, expected.labels)


def test_chunks_with_weights_and_mixed_types():
    weights = np.arange(len(X)) % 3
    chunks = [(X[:9000], weights[:9000]), (X[9000:].astype(float), weights[9000:])]
    assert_same(kmeans(chunks, 5), in_memory(X.astype(float), 5, sample_weight=weights))


@pytest.mark.parametrize("mode", ["c", "r+"])
def test_changes_to_a_mapped_array_count_and_stay(npy, mode):
    mapped = np.load(npy, mmap_mode=mode)
    mapped[:10] = 1000
    assert kmeans(mapped[::-1], 6, memory="1MB").sizes[-1] == 10
    assert (mapped[:10] == 1000).all()


def spoiled():
    bad = X.copy()
    bad[12_345, 2] = np.nan
    return bad


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (lambda: np.array_split(spoiled(), 3), {}, "row 12345, column 2 is NaN"),
        (lambda: [X, X[:, :3]], {}, "In chunk 1: It has 3 columns"),
        (lambda: [pd.DataFrame(X), pd.DataFrame(X).iloc[:, ::-1]], {}, "In chunk 1: Its columns differ"),
        (lambda: [X, np.array([list("abcd")])], {}, "In chunk 1: .* is text"),
        (lambda: [(X, 1.0), X], {}, "In chunk 1: Some chunks have weights"),
        (lambda: [(X, 0.0)], {}, "Every sample weight is zero"),
        (lambda: X, {"sample_weight": 1 - 2.0 * (np.arange(len(X)) == 9999)}, "sample_weight at row 9999 is -1"),
        (lambda: iter([]), {}, "hold no rows"),
        (lambda: [X[:3]], {}, "above the number of rows"),
        (lambda: [X], {"sample_weight": np.ones(len(X))}, "pair of rows and their weights"),
        (lambda: [X], {"missing": "ignore"}, "needs all rows in memory"),
        (lambda: [np.ones((9, 100_000))], {}, "need a budget of 97MB"),
    ],
)
def test_bad_input_is_named(source, options, message, scratch):
    with pytest.raises(InputError, match=message):
        kmeans(source(), 5, memory="1MB", **options)
    assert not os.listdir(scratch)


def test_a_damaged_file_is_named(npy):
    parts = sources.from_npy(npy, memory="1MB")
    os.truncate(npy, 100_000)
    with pytest.raises(InputError, match=r"rows\.npy changed"):
        kmeans(parts, 5)
    with pytest.raises(InputError, match=r"rows\.npy: it is damaged"):
        sources.from_npy(npy)
    np.save(npy, spoiled())
    with pytest.raises(InputError, match=r"rows\.npy: X at row 12345, column 2"):
        kmeans(np.load(npy, mmap_mode="r"), 5, memory="1MB")


def test_a_folder_that_cannot_be_written_is_named(npy):
    with pytest.raises(InputError, match=r"Cannot write working files in .*absent"):
        kmeans(sources.from_npy(npy, memory="1MB", scratch=npy.parent / "absent"), 5)


def test_sizes_of_memory():
    sizes = [MemoryBudget.of(size).total for size in ("1GB", "1.5 gb", "512MiB", "2G", 5_000_000, 1e9)]
    assert sizes == [10**9, 1_500_000_000, 512 << 20, 2 * 10**9, 5_000_000, 10**9]
    for size in ("lots", "-1GB", 12, True, "1,5GB"):
        with pytest.raises(InputError, match="memory= must be a size"):
            MemoryBudget.of(size)


@pytest.mark.parametrize("last_pass", [2, 6, 11])
def test_resuming_gives_the_same_bits(tmp_path, last_pass):
    rows, path, seen = X.astype(float), tmp_path / "fit.npz", []
    options = {"effort": "plain", "n_init": 2, "max_iter": 6, "tol": 0, "memory": "8MB"}

    def stop(event):
        if event.stage == "passes" and not event.rows:
            seen.append(event)
            if len(seen) == last_pass:
                raise KeyboardInterrupt

    with progress.watch(stop), pytest.raises(KeyboardInterrupt):
        kmeans(rows, 12, checkpoint=path, **options)
    with progress.watch(stop):
        resumed = kmeans(rows, 12, checkpoint=path, **options)
    assert seen[last_pass].done > 1
    assert_same_bits(resumed, kmeans(rows, 12, **options))
    assert_same_bits(kmeans(rows, 12, checkpoint=path, **options), resumed)
    assert os.listdir(tmp_path) == ["fit.npz"]


def test_a_checkpoint_of_another_fit_is_refused(tmp_path):
    path, changed = tmp_path / "fit.npz", X.copy()
    kmeans(X, 5, checkpoint=path)
    changed[777, 1] += 1
    for rows, k, options, cause in [
        (changed, 5, {}, "the rows"),
        (X, 5, {"sample_weight": np.arange(len(X))}, "the rows or their weights"),
        (X, 4, {"random_state": 1}, "random_state, k"),
    ]:
        with pytest.raises(InputError, match=f"differs in: {cause}"):
            kmeans(rows, k, checkpoint=path, **options)
    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(InputError, match=r"fit\.npz is damaged"):
        kmeans(X, 5, checkpoint=path)


MEASURE = """
import re, sys, numpy as np
from pathlib import Path
from centroidal.api import kmeans
def size(name):
    return 1024 * int(re.findall(name + r":\\s*(\\d+)", Path("/proc/self/status").read_text())[0])
X = np.load(sys.argv[1], mmap_mode="r")
kmeans(X[:20_000], 4, memory="10MB", max_iter=2)
before = size("VmRSS")
Path("/proc/self/clear_refs").write_text("5")
kmeans(X, 4, memory="50MB", max_iter=2)
print(size("VmHWM") - before, "dask" in sys.modules)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_mapped_pages_do_not_stay_resident_and_dask_is_not_imported(tmp_path):
    np.save(path := tmp_path / "large.npy", np.random.default_rng(0).random((400_000, 80), np.float32))
    growth, has_dask = subprocess.check_output([sys.executable, "-c", MEASURE, path], text=True).split()
    path.unlink()
    assert int(growth) < 50e6
    assert has_dask == "False"


def test_the_estimator_takes_chunks(expected):
    def chunks():
        return (pd.DataFrame(chunk, columns=list("abcd")) for chunk in np.array_split(X, 3))

    model, plain = KMeans(5, memory="1MB"), KMeans.from_centers(expected.centers)
    np.testing.assert_allclose(model.fit_transform(chunks()), plain.transform(X), rtol=1e-5)
    np.testing.assert_array_equal(model.predict(chunks), expected.labels)
    assert model.score(chunks) == pytest.approx(-expected.inertia)
    assert model.feature_names_in_.tolist() == list("abcd")
    with pytest.raises(InputError, match="3 features"):
        plain.predict([X[:, :3]])
    with pytest.raises(InputError, match="row 12345, column 2 is NaN"):
        plain.set_params(memory="1MB").predict(spoiled())


@pytest.mark.parametrize("as_given", [np.array, lambda rows: iter([np.array(rows)])])
def test_the_warning_of_fewer_clusters_points_at_the_caller(as_given):
    with pytest.warns(ct.FewerClustersWarning) as caught:
        ct.kmeans(as_given([[1.0, 1], [1, 1], [2, 2]]), 3)
    assert caught[0].filename == __file__
