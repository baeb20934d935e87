"""The measurements that several suites share. Each runs in a fresh process, which imports one library."""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks import inputs, libraries
from benchmarks.measure import Outcome, Record, best_run, inertia

PASSES = 20


def passes(library: str, case: str, variant: int, count: int = PASSES, fraction: float = 1.0, **options: Any) -> Record:
    """`count` passes over the leading `fraction` of the rows, from the common start."""
    adapter = libraries.adapter(library)
    X, start = np.load(inputs.rows(case, variant)), np.load(inputs.start(case, variant))
    X = X[: round(len(X) * fraction)]
    rows, start = libraries.native(library, X), libraries.native(library, start)
    return assess(library, X, lambda: adapter.passes(rows, start, count, **options))


def fit(library: str, case: str, variant: int, **options: Any) -> Record:
    """A whole fit, with the library's defaults apart from `options`."""
    adapter = libraries.adapter(library)
    X = np.load(inputs.rows(case, variant))
    rows = libraries.native(library, X)
    return assess(library, X, lambda: adapter.fit(rows, inputs.clusters(case), **options))


def assess(library: str, X: np.ndarray, work: Callable[[], Outcome]) -> Record:
    record, outcome = best_run(work, compiles=library == libraries.OURS)
    return record | {"inertia": inertia(X, outcome), "n_iter": outcome.n_iter, **describe(X)}


def describe(X: np.ndarray) -> Record:
    return {"rows": X.shape[0], "columns": X.shape[1], "input_mb": X.nbytes / 1e6}
