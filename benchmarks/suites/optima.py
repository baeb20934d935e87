"""Excess of inertia over the best-known value, on 81 published instances (needs --data).

The folder holds best-known/NAME.csv, without a header, and best-known/values.csv (dataset, k, sse).
An inertia below the best-known value counts as no excess.
"""

import csv
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from benchmarks import libraries, report
from benchmarks.libraries import BKMEANS, OURS, SKLEARN
from benchmarks.measure import Record, inertia, timed
from benchmarks.run import Run

NEEDS_DATA = True
CASES = ("breast", "d15112", "german", "heart", "image", "iris", "pendigit", "ruspini", "u1060", "wine")
INSTANCES = 81
TOLERANCE = 1e-4  # Some published values have five digits.
THOROUGH, RESTARTS = f"{OURS} thorough", f"{SKLEARN} n_init=10"
ENTRIES: dict[str, dict[str, Any]] = {
    OURS: {},
    THOROUGH: {"effort": "thorough"},
    SKLEARN: {},
    RESTARTS: {"n_init": 10},
    BKMEANS: {},
}


def main(run: Run) -> None:
    for case in run.cases:
        for entry, options in ENTRIES.items():
            run.measure(case, entry, solve, folder=run.data, **options)

    excess: dict[str, list[float]] = {}
    seconds: dict[str, float] = {}
    rows = []
    for case, entries in run.records.items():
        for entry, record in entries.items():
            values = list(record["excess"].values())
            excess.setdefault(entry, []).extend(values)
            seconds[entry] = seconds.get(entry, 0) + record["seconds"]
            rows.append([case, report.label(entry, record), *summary(values, record["seconds"])])
    rows += [["all", entry, *summary(values, seconds[entry])] for entry, values in excess.items()]
    report.table(["Data", "Library", "Mean excess", "Worst", "Within 1e-4", "Seconds"], rows)

    if OURS in excess:
        coverage = report.coverage(len(excess[OURS]), INSTANCES)
        report.target("Mean excess of the default, %", 100 * fmean(excess[OURS]), "at most", 0.15, coverage)
        if len(excess.get(RESTARTS, [])) == len(excess[OURS]):
            report.target(
                "Time over scikit-learn's ten restarts", seconds[OURS] / seconds[RESTARTS], "below", 1, coverage
            )
    if THOROUGH in excess:
        misses = sum(value > TOLERANCE for value in excess[THOROUGH])
        coverage = report.coverage(len(excess[THOROUGH]), INSTANCES)
        report.target("Instances where thorough is not within 1e-4", misses, "at most", INSTANCES - 73, coverage)


def summary(excess: list[float], seconds: float) -> list[str]:
    hits = sum(value <= TOLERANCE for value in excess)
    return [f"{fmean(excess):.3%}", f"{max(excess):.3%}", f"{hits} of {len(excess)}", f"{seconds:.3g}"]


def solve(library: str, case: str, variant: int, folder: Path, **options: Any) -> Record:
    X = np.loadtxt(folder / "best-known" / f"{case}.csv", delimiter=",")
    values = csv.DictReader((folder / "best-known" / "values.csv").read_text().splitlines())
    best = {int(row["k"]): float(row["sse"]) for row in values if row["dataset"] == case}
    fit = partial(libraries.adapter(library).fit, X, random_state=variant, **options)
    for k in (min(best), max(best)):  # The warm-up takes both ends, which may use different code.
        fit(k)
    runs = {k: timed(partial(fit, k)) for k in best}
    return {
        "seconds": sum(seconds for seconds, _ in runs.values()),
        "excess": {str(k): max(inertia(X, outcome) / best[k] - 1, 0.0) for k, (_, outcome) in runs.items()},
    }
