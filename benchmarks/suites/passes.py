"""20 Lloyd passes over all rows from one start, with preparation and final labels counted.

A library stops sooner only if nothing changes. The two SuperKMeans are inexact and choose their own start.
FAISS and SuperKMeans work in float32 on every workload.
"""

from benchmarks import jobs, report
from benchmarks.inputs import ALL, LARGE
from benchmarks.libraries import FAISS, INTELEX, OURS, SKLEARN, SUPERKMEANS
from benchmarks.run import Run

CASES = ALL
EVERYWHERE = (OURS, SKLEARN, INTELEX, FAISS, SUPERKMEANS)
WIDE_ENOUGH_TO_PRUNE = ("words", "embeddings", "wide")


def main(run: Run) -> None:
    for case in run.cases:
        for library in EVERYWHERE:
            run.measure(case, library, jobs.passes)
        if case in WIDE_ENOUGH_TO_PRUNE:
            run.measure(case, f"{FAISS} SuperKmeans", jobs.passes, pruned=True)
    report.comparison(run)

    over_sklearn = run.ratios(SKLEARN, OURS)
    report.target_on_each("Speed-up over scikit-learn", over_sklearn, ALL, "above", 1)
    report.target_on_mean("Speed-up over scikit-learn", over_sklearn, ALL, 2)

    over_fastest = {
        case: min(record["seconds"] for entry, record in entries.items() if entry != OURS) / entries[OURS]["seconds"]
        for case, entries in run.records.items()
        if entries.keys() >= set(EVERYWHERE)
    }
    report.target_on_mean("Speed-up over the fastest peer", over_fastest, LARGE, 3)
    report.target_on_each("Speed-up over the fastest peer", over_fastest, LARGE, "at least", 1.5)
    report.target_on_each("Speed-up over the fastest peer", over_fastest, ["small"], "at least", 1)
