"""`missing="ignore"` beside filling each gap with its column's mean, with a quarter of the cells taken out at random.

Each clustering is judged on the complete rows, which no fit sees: by their inertia about its centres, and by the
adjusted Rand index of its labels against a fit of those rows.
"""

import numpy as np
from sklearn.metrics import adjusted_rand_score

from benchmarks import inputs, libraries, report
from benchmarks.libraries import OURS, SKLEARN
from benchmarks.measure import Outcome, Record, best_run, inertia
from benchmarks.run import Run

CASES = ("small", "table", "words")
SHARE = 0.25


def main(run: Run) -> None:
    for case in run.cases:
        run.measure(case, OURS, fit, fills=False)
        run.measure(case, f"{OURS} mean-filled", fit, fills=True)
        run.measure(case, f"{SKLEARN} mean-filled", fit, fills=True)
    rows = [
        [case, report.label(entry, record), *(f"{record[name]:.6g}" for name in ("seconds", "inertia", "agreement"))]
        for case, entries in run.records.items()
        for entry, record in entries.items()
    ]
    report.table(["Workload", "Library", "Seconds", "Inertia of the complete rows", "Adjusted Rand"], rows)
    report.target_on_each(
        "Inertia over mean-filling's", run.ratios(OURS, f"{OURS} mean-filled", "inertia"), CASES, "below", 1
    )


def fit(library: str, case: str, variant: int, fills: bool) -> Record:
    complete, k = np.load(inputs.rows(case, variant)), inputs.clusters(case)
    X = np.where(np.random.default_rng(variant + 1).random(complete.shape) < SHARE, np.nan, complete)
    adapter = libraries.adapter(library)

    def work() -> Outcome:
        if fills:
            return adapter.fit(np.where(np.isnan(X), np.nanmean(X, axis=0), X), k, random_state=variant)
        return adapter.fit(X, k, random_state=variant, missing="ignore")

    record, outcome = best_run(work, compiles=library == OURS)
    agreement = adjusted_rand_score(libraries.adapter(OURS).fit(complete, k).labels, outcome.labels)
    return record | {"inertia": inertia(complete, outcome), "agreement": agreement}
