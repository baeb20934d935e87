"""Euclidean k-medoids on the leading rows of some workloads, beside FasterPAM of the `kmedoids` package.

The peer's time includes the n x n matrix that it needs, in float32. For 100,000 rows that would take 40 GB, so ours
runs alone there. The cost is the sum over all rows of the distance to the nearest medoid.
"""

import resource

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks import inputs, report
from benchmarks.libraries import KMEDOIDS, OURS
from benchmarks.measure import Record, best_run
from benchmarks.run import Run

CASES = ("small-2k", "table-10k", "geo-10k", "table-20k", "table-100k", "geo-100k")
LARGE = tuple(case for case in CASES if case.endswith("-100k"))


def main(run: Run) -> None:
    for case in run.cases:
        for library in (OURS,) if case in LARGE else (OURS, KMEDOIDS):
            run.measure(case, library, fit)
    rows = [
        [
            case,
            report.label(entry, record),
            f"{record['seconds']:.3g}",
            f"{record['extra_mb']:.0f}",
            f"{record['cost']:.8g}",
            f"{record['cost'] / entries[OURS]['cost'] - 1:+.3%}" if OURS in entries else "",
        ]
        for case, entries in run.records.items()
        for entry, record in entries.items()
    ]
    report.table(["Workload", "Library", "Seconds", "Extra MB", "Cost", "Over ours"], rows)
    peaks = {case: entries[OURS]["process_mb"] for case, entries in run.records.items() if OURS in entries}
    report.target_on_each("Peak MB of the whole process", peaks, LARGE, "below", 1000)


def fit(library: str, case: str, variant: int) -> Record:
    name, thousands = case.removesuffix("k").split("-")
    X, k = np.load(inputs.rows(name, variant))[: 1000 * int(thousands)].copy(), inputs.clusters(name)

    def ours() -> np.ndarray:
        from centroidal.estimators.medoids import KMedoids

        return KMedoids(k, random_state=variant).fit(X).medoid_indices_

    def peer() -> np.ndarray:
        from kmedoids import fasterpam
        from sklearn.metrics import pairwise_distances

        return fasterpam(pairwise_distances(X.astype(np.float32)), k, random_state=variant).medoids

    record, medoids = best_run(ours if library == OURS else peer, compiles=library == OURS)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    return record | {"cost": float(cdist(X, X[medoids]).min(axis=1).sum()), "process_mb": peak}
