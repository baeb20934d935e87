"""Cosine k-means in which no topic is a single document, whose words the saved centre would give away."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from centroidal.engine.fit import fit_in_memory
from centroidal.engine.lloyd.query import MemoryQuery
from centroidal.engine.result import KMeansResult

_REFITS = 3


def group_documents(rows: sparse.csr_array, k: int, effort: str, seed: int, n_threads: int | None) -> KMeansResult:
    """Lone documents sit out a new fit, and then join the nearest topic. If that does not help, topics are fewer."""
    others, k = rows, max(1, min(k, rows.shape[0] // 2))
    for _ in range(1 + _REFITS):
        fitted = fit_in_memory(others, k, metric="cosine", effort=effort, random_state=seed, n_threads=n_threads)
        is_shared = np.bincount(fitted.labels) > 1
        if is_shared.all() or k == 1:
            break
        others = others[is_shared[fitted.labels]]
        k = min(k, others.shape[0] // 2)
    if others is rows:
        return fitted
    centers = fitted.centers[is_shared]
    sizes = np.bincount(MemoryQuery(rows, centers, "cosine", n_threads=n_threads).nearest(), minlength=len(centers))
    centers = centers[np.argsort(-sizes, kind="stable")]
    query = MemoryQuery(rows, centers, "cosine", n_threads=n_threads)
    labels = query.nearest()
    return replace(fitted, centers=centers, labels=labels, sizes=np.bincount(labels), inertia=query.inertia())
