"""Measuring one of our classes beside scikit-learn's class of the same name."""

from importlib import import_module

import numpy as np

from benchmarks import inputs, jobs, report
from benchmarks.libraries import OURS, SKLEARN
from benchmarks.measure import Outcome, Record
from benchmarks.run import Run


def compare(run: Run, name: str, speedup: float) -> None:
    for case in run.cases:
        for library in (OURS, SKLEARN):
            run.measure(case, library, fit, name=name)
    report.comparison(run)
    report.target_on_mean("Speed-up over scikit-learn", run.ratios(SKLEARN, OURS), inputs.LARGE, speedup)
    excess = run.ratios(OURS, SKLEARN, "inertia")
    report.target_on_each("Inertia over scikit-learn's", excess, inputs.LARGE, "at most", 1)


def fit(library: str, case: str, variant: int, name: str) -> Record:
    estimator = getattr(import_module("centroidal" if library == OURS else "sklearn.cluster"), name)
    X = np.load(inputs.rows(case, variant))

    def work() -> Outcome:
        model = estimator(inputs.clusters(case), random_state=variant).fit(X)
        return Outcome(model.cluster_centers_, model.labels_)

    return jobs.assess(library, X, work)
