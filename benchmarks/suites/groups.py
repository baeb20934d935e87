"""In how many of 100 seeds a default fit gives every true group its own centre (needs --data).

That is a centroid index of zero (Fränti, Rezaei and Zhao): the groups' means and the centres each have a different
nearest one among the others. The folder holds labelled/NAME.data.gz and labelled/NAME.labels0.gz.
"""

from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks import libraries, report
from benchmarks.libraries import OURS, SKLEARN
from benchmarks.measure import Record, timed
from benchmarks.run import Run

NEEDS_DATA = True
CASES = ("s1", "s3", "a1", "a3", "r15", "unbalance", "birch1")
SEEDS = 100


def main(run: Run) -> None:
    for case in run.cases:
        for library in (OURS, SKLEARN):
            run.measure(case, library, try_seeds, folder=run.data)
    rows = [
        [case, report.label(entry, record), SEEDS - len(record["failed_seeds"]), f"{record['seconds']:.3g}"]
        for case, entries in run.records.items()
        for entry, record in entries.items()
    ]
    report.table(["Data", "Library", "Seeds that find every group", "Seconds a fit"], rows)
    failures = {case: len(entries[OURS]["failed_seeds"]) for case, entries in run.records.items() if OURS in entries}
    report.target_on_each("Seeds that miss a group", failures, CASES, "at most", 0)


def try_seeds(library: str, case: str, variant: int, folder: Path) -> Record:
    X = np.loadtxt(folder / "labelled" / f"{case}.data.gz")
    truth = np.loadtxt(folder / "labelled" / f"{case}.labels0.gz", dtype=int)
    means = np.array([X[truth == group].mean(axis=0) for group in np.unique(truth[truth > 0])])  # 0 is noise.
    fit = partial(libraries.adapter(library).fit, X, len(means))
    fit(random_state=0)
    total, failed_seeds = 0.0, []
    for seed in range(variant * SEEDS, (variant + 1) * SEEDS):
        seconds, outcome = timed(partial(fit, random_state=seed))
        total += seconds
        gaps = cdist(means, outcome.centers)
        if any(len(set(gaps.argmin(axis=axis))) < len(means) for axis in (0, 1)):
            failed_seeds.append(seed)
    return {"seconds": total / SEEDS, "failed_seeds": failed_seeds}
