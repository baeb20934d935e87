"""Ten clusters of equal size on 50,000 rows of `table`, beside k-means-constrained.

Ours always runs at its defaults. The peer makes one start in `one-start`. In `defaults` it makes its usual ten, on all
cores, which takes minutes.
"""

from typing import Any

import numpy as np
from joblib import parallel_config

from benchmarks import inputs, jobs, report
from benchmarks.libraries import CONSTRAINED, OURS
from benchmarks.measure import Outcome, Record
from benchmarks.run import Run

CASES = ("one-start", "defaults")
ROWS = 50_000


def main(run: Run) -> None:
    for case in run.cases:
        for library in (OURS, CONSTRAINED):
            run.measure(case, library, equal_sizes)
    report.comparison(run)
    report.target_on_each(f"Speed-up over {CONSTRAINED}", run.ratios(CONSTRAINED, OURS), CASES, "at least", 2)
    report.target_on_each("Inertia over the peer's", run.ratios(OURS, CONSTRAINED, "inertia"), CASES, "at most", 1)


def equal_sizes(library: str, case: str, variant: int) -> Record:
    X, k = np.load(inputs.rows("table", variant))[:ROWS].copy(), inputs.clusters("table")
    options: dict[str, Any] = {"size_min": ROWS // k, "size_max": ROWS // k, "random_state": variant}
    if library == OURS:
        from centroidal.estimators.constrained import ConstrainedKMeans as Model
    else:
        from k_means_constrained import KMeansConstrained as Model

        options |= {"n_init": 1} if case == "one-start" else {"n_jobs": -1}

    model = Model(k, **options)

    def fit() -> Outcome:
        with parallel_config(max_nbytes=None):  # The peer's workers fail on rows that are mapped read-only.
            model.fit(X)
        if (np.bincount(model.labels_, minlength=k) != ROWS // k).any():
            raise AssertionError(f"{library} broke the size limits.")
        return Outcome(model.cluster_centers_, model.labels_, model.n_iter_)

    record = jobs.assess(library, X, fit)
    if library != OURS:  # Its own figure can be below that of its labels and centres. It gets the better of the two.
        record["inertia"] = min(record["inertia"], float(model.inertia_))
    return record
