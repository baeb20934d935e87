"""Sparse documents: 20 Lloyd passes from one start, and each library's default fit.

The rows have unit length, so our cosine fit is measured by the same Euclidean inertia about its clusters' means.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from benchmarks import jobs, libraries, report, workloads
from benchmarks.libraries import OURS, SKLEARN
from benchmarks.measure import Outcome, Record, best_run
from benchmarks.run import Run

CASES = ("documents",)


def main(run: Run) -> None:
    for case in run.cases:
        for library in (OURS, SKLEARN):
            run.measure(case, library, passes)
            run.measure(case, f"{library} default", fit)
        run.measure(case, f"{OURS} cosine", fit, metric="cosine")
    report.comparison(run)
    report.target_on_each("Speed-up of 20 passes over scikit-learn", run.ratios(SKLEARN, OURS), CASES, "at least", 2)
    inertias = run.ratios(f"{OURS} default", f"{SKLEARN} default", "inertia")
    report.target_on_each("Default fit's inertia over scikit-learn's", inertias, CASES, "at most", 1)


def passes(library: str, case: str, variant: int) -> Record:
    X, k = workloads.documents(variant)
    start = X[np.random.default_rng(variant).choice(X.shape[0], k, replace=False)].toarray()
    return assess(library, X, lambda: libraries.adapter(library).passes(X, start, jobs.PASSES))


def fit(library: str, case: str, variant: int, **options: str) -> Record:
    X, k = workloads.documents(variant)
    return assess(library, X, lambda: libraries.adapter(library).fit(X, k, random_state=variant, **options))


def assess(library: str, X: sparse.csr_matrix, work: Callable[[], Outcome]) -> Record:
    """The inertia is about the clusters' means, in float64."""
    record, outcome = best_run(work, compiles=library == OURS)
    X, n = X.astype(np.float64), X.shape[0]
    sums = sparse.csr_matrix((np.ones(n), (outcome.labels, np.arange(n)))) @ X
    explained = np.square(sums.toarray()).sum(axis=1) @ (1 / np.bincount(outcome.labels))
    return record | {"inertia": float(np.square(X.data).sum() - explained), "n_iter": outcome.n_iter}
