"""The exact silhouette of every row, on 30,000 x 16 float64 rows in ten overlapping groups."""

import tempfile
from importlib import import_module
from pathlib import Path

import numpy as np

from benchmarks import report
from benchmarks.libraries import OURS, SKLEARN
from benchmarks.measure import Record, best_run
from benchmarks.run import Run

CASES = ("groups-30k",)
ROWS, COLUMNS, CLUSTERS = 30_000, 16, 10


def main(run: Run) -> None:
    for case in run.cases:
        with tempfile.TemporaryDirectory() as folder:
            run.measure(case, SKLEARN, widths, reference=Path(folder, "widths.npy"))
            run.measure(case, OURS, widths, reference=Path(folder, "widths.npy"))
    rows = [
        [case, report.label(entry, record), f"{record['seconds']:.4g}", f"{record['extra_mb']:.0f}", record["score"]]
        for case, entries in run.records.items()
        for entry, record in entries.items()
    ]
    report.table(["Workload", "Library", "Seconds", "Extra MB", "Score"], rows)
    report.target_on_each("Speed-up over scikit-learn", run.ratios(SKLEARN, OURS), CASES, "at least", 8)
    gaps = {case: entries[OURS]["gap"] for case, entries in run.records.items() if "gap" in entries.get(OURS, {})}
    report.target_on_each("Difference from scikit-learn in any row", gaps, CASES, "at most", 1e-6)


def widths(library: str, case: str, variant: int, reference: Path) -> Record:
    """scikit-learn leaves its widths in `reference`, and ours are compared with them."""
    rng = np.random.default_rng(variant)
    labels = rng.integers(CLUSTERS, size=ROWS)
    X = rng.normal(size=(CLUSTERS, COLUMNS))[labels] + rng.normal(size=(ROWS, COLUMNS))
    metrics = import_module("centroidal.metrics" if library == OURS else "sklearn.metrics")
    record, values = best_run(lambda: metrics.silhouette_samples(X, labels), compiles=library == OURS)
    if library == SKLEARN:
        np.save(reference, values)
    elif reference.exists():
        record["gap"] = float(np.abs(values - np.load(reference)).max())
    return record | {"score": float(values.mean())}
