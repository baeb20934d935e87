"""How often `choose_k`, with no range given, finds the true k (the round sets need --data).

The folder holds labelled/NAME.data.gz and labelled/NAME.labels0.gz.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import centroidal as ct
from benchmarks import groups, report
from benchmarks.libraries import OURS
from benchmarks.measure import Record, timed
from benchmarks.run import Run

TARGETS = {"round": 100, "separated": 90, "structureless": 95}  # percent
NEEDS_DATA = True
CASES = tuple(TARGETS)
ROUND_SETS = ("s1", "s3", "a1", "a3", "r15", "unbalance", "birch1", "hepta", "tetra")


def main(run: Run) -> None:
    for case in run.cases:
        run.measure(case, OURS, choose, folder=run.data)
    records = {case: entries[OURS] for case, entries in run.records.items() if OURS in entries}
    rows = [
        [case, report.label(OURS, record), record["sets"], f"{record['seconds']:.3g}", "; ".join(record["misses"])]
        for case, record in records.items()
    ]
    report.table(["Data", "Library", "Sets", "Median seconds", "Misses"], rows)
    for case, record in records.items():
        share = 100 * (1 - len(record["misses"]) / record["sets"])
        report.target(f"True k on the {case} sets, %", share, "at least", TARGETS[case])


def choose(library: str, case: str, variant: int, folder: Path) -> Record:
    sets = _round_sets(folder) if case == "round" else getattr(groups, case)(variant)
    times, misses = [], []
    for name, X, k in sets:
        seconds, choice = timed(partial(ct.choose_k, X, random_state=variant))
        times.append(seconds)
        if choice.k != k:
            misses.append(f"{name}: {choice.k}")
    return {"sets": len(times), "seconds": float(np.median(times)), "misses": misses}


def _round_sets(folder: Path) -> Iterator[groups.Case]:
    for name in ROUND_SETS:
        truth = np.loadtxt(folder / "labelled" / f"{name}.labels0.gz", dtype=int)
        yield name, np.loadtxt(folder / "labelled" / f"{name}.data.gz"), len(np.unique(truth[truth > 0]))
