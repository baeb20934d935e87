"""`predict` and `transform` of all rows, with the same fitted centres. Equal inertia shows equal answers."""

import numpy as np

from benchmarks import inputs, libraries, report
from benchmarks.libraries import FAISS, INTELEX, OURS, SKLEARN
from benchmarks.measure import Outcome, Record, best_run, inertia
from benchmarks.run import Run

CASES = (*inputs.REAL, inputs.UNSEEN, *inputs.ALL)


def main(run: Run) -> None:
    for case in run.cases:
        for library in (OURS, SKLEARN, INTELEX, FAISS):
            run.measure(case, library, apply, method="predict")
        for library in (OURS, SKLEARN):
            run.measure(case, f"{library} transform", apply, method="transform")
    report.comparison(run)
    report.target_on_mean("Speed-up of predict over scikit-learn", run.ratios(SKLEARN, OURS), inputs.LARGE, 2)
    real = (*inputs.REAL, inputs.UNSEEN)
    report.target_on_each("Speed-up of predict over FAISS", run.ratios(FAISS, OURS), real, "at least", 2.5)


def apply(library: str, case: str, variant: int, method: str) -> Record:
    X, centers = np.load(inputs.rows(case, variant)), np.load(inputs.fitted_centers(case, variant))
    call = getattr(libraries.adapter(library).model(libraries.native(library, centers)), method)
    rows = libraries.native(library, X)
    record, result = best_run(lambda: call(rows), compiles=library == OURS)
    labels = result if method == "predict" else result.argmin(axis=1)
    return record | {"inertia": inertia(X, Outcome(centers, labels)), "n_iter": None}
