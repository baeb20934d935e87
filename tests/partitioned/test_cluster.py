"""Dask collections and files on a real cluster of two worker processes, which listens on loopback only."""

import os
import signal
from dataclasses import replace

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from oracles import assert_same_bits, blobs
from partitioned.agreement import assert_same

import centroidal as ct
from centroidal import progress
from centroidal.api import kmeans
from centroidal.engine.fit import fit_in_memory as in_memory
from centroidal.partitioned import sources
from centroidal.partitioned.dask import on_client

X = blobs(30_000, 4, 6)
UNEVEN = ((0, 1, 9000, 0, 20_000, 999), (3, 1))
FRAME = pd.DataFrame(X, columns=list("abcd"), index=np.arange(len(X)) * 2)


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **options) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with Client(cluster) as client:
        client.wait_for_workers(2)
        yield client


@pytest.fixture(scope="module")
def expected():
    return in_memory(X, 6)


def test_an_array_in_uneven_and_empty_blocks(client, expected):
    rows = da.from_array(X, UNEVEN)
    model = ct.KMeans(6).fit(rows)
    assert isinstance(model.labels_, da.Array)
    np.testing.assert_array_equal(model.labels_.compute(), expected.labels)
    np.testing.assert_allclose(model.cluster_centers_, expected.centers)
    np.testing.assert_array_equal(model.transform(rows).compute(), model.transform(X))
    assert (model.inertia_, model.score(rows)) == pytest.approx((expected.inertia, -expected.inertia))


def test_a_frame_with_weights_and_empty_partitions(client):
    frame = FRAME.assign(weight=np.arange(len(X)) % 3)
    lazy = dd.from_pandas(frame, npartitions=5)
    lazy, frame = lazy[lazy.index.to_series() > 25_000], frame[frame.index > 25_000]
    model = ct.KMeans(6).fit(lazy[list("abcd")], sample_weight=lazy["weight"])
    reference = in_memory(frame[list("abcd")], 6, sample_weight=frame["weight"])
    assert model.feature_names_in_.tolist() == list("abcd")
    np.testing.assert_array_equal(lazy.assign(cluster=model.labels_).compute()["cluster"], reference.labels)
    sums = ct.metrics.sums_of_squares(lazy[list("abcd")], model.labels_, sample_weight=lazy["weight"])
    assert sums.sizes.tolist() == reference.sizes.tolist()
    with pytest.raises(ct.InputError, match="feature names should match"):
        model.predict(lazy[list("dcba")])


def test_workers_read_a_file(client, expected, tmp_path):
    np.save(tmp_path / "rows.npy", X)
    with on_client(sources.from_npy(tmp_path / "rows.npy", memory="8MB"), client) as parts:
        np.testing.assert_array_equal(kmeans(parts, 6).labels, expected.labels)


def test_without_a_cluster_blocks_are_spooled(expected):
    assert_same(kmeans(da.from_array(X, UNEVEN), 6), expected)


def test_faults_name_their_partition(client):
    frame = FRAME.copy()
    frame.iloc[15_007, 1] = np.nan
    with pytest.raises(ct.InputError, match="In partition 1: X at row 7, column 'b' is NaN"):
        kmeans(dd.from_pandas(frame, npartitions=2), 6)
    missing = da.from_delayed(dask.delayed(np.load)("absent.npy"), (10, 4), float)
    with pytest.raises(ct.InputError, match=r"Cannot read partition 1: .*absent\.npy"):
        kmeans(da.concatenate([da.from_array(X, -1), missing]), 6)
    with pytest.raises(ct.InputError, match="Dask collection"):
        ct.metrics.silhouette_score(da.from_array(X), np.arange(len(X)) % 2)


@pytest.mark.parametrize("as_labels", [np.asarray, lambda labels: da.from_array(labels, 7000)])
def test_sums_of_squares(as_labels):
    labels = np.array(list("abcdef"))[(X[:, 0].argsort().argsort() // 5001)]
    rows, weights = np.round(X * 8) + 1e13, np.where(np.arange(len(X)) < 3000, 0, np.arange(len(X)) % 4)
    ours = ct.metrics.sums_of_squares(da.from_array(rows, 1500), as_labels(labels), sample_weight=weights)
    reference = ct.metrics.sums_of_squares(rows - 1e13, labels, sample_weight=weights)
    assert ours.clusters.tolist() == list("abcdef")
    np.testing.assert_allclose([ours.cluster_wss, ours.cluster_bss], [reference.cluster_wss, reference.cluster_bss])
    with pytest.raises(ct.InputError, match="30,000 rows and labels has 29,999"):
        ct.metrics.sums_of_squares(da.from_array(rows, 1500), as_labels(labels[1:]))


def fit_and_kill_a_worker(client, rows, **options):
    victims = []

    def kill(event):
        if event.stage == "passes" and event.done == 2 and not victims:
            holdings = client.has_what()
            address = max(holdings, key=lambda worker: len(holdings[worker]))
            victims.append(client.run(os.getpid, workers=[address])[address])
            os.kill(victims[0], signal.SIGKILL)

    try:
        with progress.watch(kill):
            return kmeans(rows, 15, **options)
    finally:
        assert victims
        client.wait_for_workers(2)  # Its nanny starts another, which must be up before the cluster can close.


BRIEF = {"effort": "plain", "n_init": 1, "tol": 0, "max_iter": 6}


def test_a_killed_worker_changes_no_bit(client):
    rows = da.from_array(X, (7500, 4))
    undisturbed, result = kmeans(rows, 15, **BRIEF), fit_and_kill_a_worker(client, rows, **BRIEF)
    assert result.n_iter > 2
    result, undisturbed = (replace(run, labels=run.labels.compute()) for run in (result, undisturbed))
    assert_same_bits(result, undisturbed)


def test_partitions_that_come_out_differently_after_a_loss_stop_the_fit(client):
    rows = da.from_array(X, (7500, 4)).map_blocks(lambda block: block + os.getpid() / 1e9)
    with pytest.raises(ct.InputError, match="came out differently"):
        fit_and_kill_a_worker(client, rows, **BRIEF)


@pytest.mark.parametrize(
    "weights_of",
    [lambda frame: frame["w"], lambda frame: frame["w"].to_dask_array(), lambda frame: frame["w"].compute().to_numpy()],
    ids=["series", "array", "numpy"],
)
def test_a_frame_of_many_small_files_with_weights(client, tmp_path, weights_of):
    """Dask joins such files into fewer partitions, the more so the fewer columns are read."""
    whole = FRAME[:2400].assign(w=np.arange(2400) % 3, kind=np.where(X[:2400, 0] > np.median(X[:, 0]), "high", "low"))
    for number in range(12):
        whole[200 * number : 200 * (number + 1)].to_parquet(tmp_path / f"{number:02}.parquet")
    frame, columns = dd.read_parquet(tmp_path), list("abcd")
    model = ct.KMeans(6).fit(frame[columns], sample_weight=weights_of(frame))
    reference = in_memory(whole[columns], 6, sample_weight=whole["w"])
    np.testing.assert_array_equal(frame.assign(cluster=model.labels_).compute()["cluster"], reference.labels)
    sums = ct.metrics.sums_of_squares(frame[columns], model.labels_, sample_weight=weights_of(frame))
    assert sum(sums.cluster_wss) == pytest.approx(reference.inertia)
    by_kind = ct.metrics.sums_of_squares(frame[columns].to_dask_array(), frame["kind"])
    assert by_kind.sizes.tolist() == whole.groupby("kind").size().tolist()


def test_a_worker_of_another_release_is_refused(client):
    worker, rows = min(client.nthreads()), da.from_array(X, (7500, 4))
    client.run(exec, "import centroidal; centroidal.__version__ = '0.1.0'", workers=[worker])
    try:
        for use in (ct.KMeans(6).fit, lambda rows: ct.metrics.sums_of_squares(rows, np.arange(len(X)) % 2)):
            with pytest.raises(ct.InputError, match=rf"{worker} has Centroidal 0\.1\.0"):
                use(rows)
    finally:
        client.run(exec, f"import centroidal; centroidal.__version__ = {ct.__version__!r}", workers=[worker])
