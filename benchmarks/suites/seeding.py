"""Greedy k-means++ alone. The inertia is that of the seeds, before any pass."""

import numpy as np

from benchmarks import inputs, jobs, libraries, report
from benchmarks.libraries import OURS, SKLEARN
from benchmarks.measure import Record
from benchmarks.run import Run

CASES = inputs.ALL


def main(run: Run) -> None:
    for case in run.cases:
        for library in (OURS, SKLEARN):
            run.measure(case, library, seed)
    report.comparison(run)
    report.target_on_mean("Speed-up over scikit-learn", run.ratios(SKLEARN, OURS), inputs.LARGE, 5)


def seed(library: str, case: str, variant: int) -> Record:
    adapter, X = libraries.adapter(library), np.load(inputs.rows(case, variant))
    return jobs.assess(library, X, lambda: adapter.seed(X, inputs.clusters(case)))
