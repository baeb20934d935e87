"""Training a vector index: `effort="quick"` beside its peers, with the labelling of all rows counted.

The last 2,000 rows are kept back as queries. Recall is the share of their ten nearest rows that is found by scanning 2%
of the rows. Imbalance is FAISS's: 1 for lists of equal length. FAISS and RaBitQKMeans make ten passes, as FAISS does
for an index, and SuperKMeans its defaults. With k = 16,384 the modes that would take minutes are left out.
"""

from typing import Any

import numpy as np

from benchmarks import inputs, libraries, report
from benchmarks.embeddings import recall
from benchmarks.inputs import REAL, UNSEEN
from benchmarks.libraries import FAISS, OURS, RABITQ, SUPERKMEANS
from benchmarks.measure import Record, best_run, inertia
from benchmarks.run import Run

CASES = (*REAL, UNSEEN, "vocabulary")
QUERIES = 2_000


def main(run: Run) -> None:
    for case in run.cases:
        is_huge = case == "vocabulary"
        run.measure(case, OURS, train, effort="quick")
        run.measure(case, f"{OURS} balanced", train, effort="quick-balanced")
        for library in (RABITQ,) if is_huge else (RABITQ, FAISS):
            run.measure(case, library, train, niter=10)
        for mode in ("hierarchical",) if is_huge else ("flat", "hierarchical"):
            for quantizer in ("f32", "rabitq") if is_huge else ("f32", "sq8", "rabitq"):
                options = {"quantizer": quantizer, "hierarchical": mode == "hierarchical"}
                run.measure(case, f"{SUPERKMEANS} {mode} {quantizer}", train, **options)
    formats = {"seconds": ".3g", "recall": ".3f", "imbalance": ".2f", "inertia": ".0f", "extra_mb": ".0f"}
    rows = [
        [case, report.label(entry, record), *(format(record[name], spec) for name, spec in formats.items())]
        for case, entries in run.records.items()
        for entry, record in entries.items()
    ]
    report.table(["Workload", "Library", "Seconds", "Recall", "Imbalance", "Inertia", "Extra MB"], rows)

    speedups = run.speedups()
    shortfalls = {
        case: max(record["recall"] for entry, record in run.records[case].items() if entry.split()[0] != OURS)
        - run.records[case][OURS]["recall"]
        for case in speedups
    }
    report.target_on_mean("Speed-up over the fastest peer", speedups, CASES, 2.5)
    report.target_on_each("Speed-up over the fastest peer", speedups, CASES, "at least", 2.5)
    report.target_on_each("Recall below the best peer's", shortfalls, CASES, "at most", 0.01)


def train(library: str, case: str, variant: int, **options: Any) -> Record:
    X, queries = np.split(np.load(inputs.rows(case, variant)), [-QUERIES])
    adapter, k = libraries.adapter(library), inputs.clusters(case)
    record, outcome = best_run(lambda: adapter.fit(X, k, **options), compiles=library == OURS)
    sizes = np.bincount(outcome.labels, minlength=k).astype(np.float64)
    return record | {
        "inertia": inertia(X, outcome),
        "recall": recall(X, queries, outcome.centers),
        "imbalance": k * np.square(sizes).sum() / len(X) ** 2,
    }
