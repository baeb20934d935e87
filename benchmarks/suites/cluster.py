"""A default fit on a local Dask cluster of two single-threaded workers, beside the fit in memory and dask-ml's.

The rows are those of `table` (16 columns in float64, k = 10), ten million of them or one. They are on the workers
before the clock starts, in eight blocks, and every fit ends with all labels computed there.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from benchmarks import libraries, report, workloads
from benchmarks.libraries import DASK_ML, OURS
from benchmarks.measure import Outcome, Record, best_run, inertia
from benchmarks.run import Run
from centroidal import progress

ROWS = {"table-10m": 10_000_000, "table-1m": 1_000_000}
CASES = tuple(ROWS)
K, COLUMNS, BLOCKS, PASSES = 10, 16, 8, 20
ON_CLUSTER = f"{OURS} on the cluster"


def main(run: Run) -> None:
    for case in run.cases:
        run.measure(case, OURS, in_memory)
        run.measure(case, ON_CLUSTER, on_cluster)
        if case == "table-1m":
            run.measure(case, DASK_ML, on_cluster)
    entries = [(case, entry, record) for case, records in run.records.items() for entry, record in records.items()]
    fits = [
        [case, report.label(entry, record), f"{record['seconds']:.3g}", f"{record['inertia']:.8g}", record["n_iter"]]
        for case, entry, record in entries
    ]
    report.table(["Workload", "Fit", "Seconds", "Inertia", "Passes"], fits)
    costs = [
        [case, f"{record['pass_seconds']:.3g}", f"{record['pass_bytes'] / 1e3:.0f}", f"{record['fit_bytes'] / 1e6:.1f}"]
        for case, _, record in entries
        if "pass_bytes" in record
    ]
    report.table(["Workload", "Seconds for a pass", "kB sent in a pass", "MB sent in the fit"], costs)
    report.target_on_each("Time on the cluster over in memory", run.ratios(ON_CLUSTER, OURS), CASES[:1], "at most", 3)
    gaps = {case: abs(ratio - 1) for case, ratio in run.ratios(ON_CLUSTER, OURS, "inertia").items()}
    report.target_on_each("Gap in inertia from the fit in memory", gaps, CASES, "at most", 0.001)


def rows(case: str, variant: int) -> np.ndarray:
    return workloads.mixture(np.random.default_rng(variant), ROWS[case], COLUMNS, 12, 1.0, np.float64)


def in_memory(library: str, case: str, variant: int) -> Record:
    X = rows(case, variant)
    record, outcome = best_run(lambda: libraries.adapter(library).fit(X, K), compiles=True)
    return record | {"inertia": inertia(X, outcome), "n_iter": outcome.n_iter}


@contextmanager
def spread(X: np.ndarray) -> Iterator[Any]:
    """The rows as a Dask array on a cluster that listens on loopback only."""
    import dask.array as da
    from distributed import Client, LocalCluster

    private = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **private) as cluster, Client(cluster) as client:
        blocks, workers = np.array_split(X, BLOCKS), list(client.nthreads())
        held = [client.scatter(block, workers=[workers[at % 2]], hash=False) for at, block in enumerate(blocks)]
        yield da.concatenate(
            [da.from_delayed(at, block.shape, X.dtype) for at, block in zip(held, blocks, strict=True)]
        )


def on_cluster(library: str, case: str, variant: int) -> Record:
    from distributed import wait

    if library == OURS:
        from centroidal import KMeans
    else:
        from dask_ml.cluster import KMeans
    X = rows(case, variant)
    with spread(X) as array:

        def fit() -> tuple[Any, Any]:
            model = KMeans(K, random_state=0).fit(array)
            wait(labels := model.labels_.persist())
            return model, labels

        record, (model, labels) = best_run(fit, compiles=library == OURS)
        outcome = Outcome(model.cluster_centers_, labels.compute())
        record |= {"inertia": inertia(X, outcome), "n_iter": model.n_iter_}
        if library == OURS:
            before = sent_bytes()
            fit()
            record |= {"fit_bytes": sent_bytes() - before} | per_pass(array, X[:K])
    return record


def per_pass(array: Any, start: np.ndarray) -> Record:
    """The mean time and traffic of the passes after the first, from random rows."""
    from centroidal import KMeans

    marks = []

    def mark(event: progress.Event) -> None:
        if event.stage == "passes" and not event.rows:
            marks.append((time.perf_counter(), sent_bytes()))

    with progress.watch(mark):
        KMeans(K, init=start, max_iter=PASSES, tol=0).fit(array)
    seconds, sent = np.diff(marks, axis=0).mean(axis=0)
    return {"pass_seconds": seconds, "pass_bytes": sent}


def sent_bytes() -> int:
    """All that has crossed the loopback interface, Dask's own messages and the packets' headers included."""
    import psutil

    return psutil.net_io_counters(pernic=True)["lo"].bytes_sent
