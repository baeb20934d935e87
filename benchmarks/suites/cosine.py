"""Spherical k-means beside FAISS's spherical mode, each at its defaults. The inertia is the sum of 1 - cosine.

FAISS does not scale rows itself, so both libraries are given unit rows. It trains on at most 256 rows for each centre.
"""

from importlib import import_module

import numpy as np

from benchmarks import inputs, libraries, report
from benchmarks.libraries import FAISS, OURS
from benchmarks.measure import Outcome, Record, best_run, inertia
from benchmarks.run import Run

CASES = ("words", "wide", "embeddings")


def main(run: Run) -> None:
    for case in run.cases:
        run.measure(case, OURS, fit)
        run.measure(case, f"{OURS} quick", fit, effort="quick")
        run.measure(case, FAISS, fit)
    report.comparison(run)
    report.target_on_each("Inertia over FAISS's", run.ratios(OURS, FAISS, "inertia"), CASES, "at most", 1)
    report.target_on_each("Speed-up of a quick fit over FAISS", run.ratios(FAISS, f"{OURS} quick"), CASES, "above", 1)


def fit(library: str, case: str, variant: int, **options: str) -> Record:
    X, k = np.load(inputs.rows(case, variant)), inputs.clusters(case)
    X = X[X.any(axis=1)]
    X /= np.linalg.norm(X, axis=1, keepdims=True)

    def work() -> Outcome:
        if library == OURS:
            return libraries.adapter(OURS).fit(X, k, metric="cosine", **options)
        clustering = import_module("faiss").Kmeans(X.shape[1], k, spherical=True)
        clustering.train(X)
        return Outcome(clustering.centroids, clustering.assign(X)[1], len(clustering.obj))

    record, outcome = best_run(work, compiles=library == OURS)
    return record | {"inertia": inertia(X, outcome) / 2, "n_iter": outcome.n_iter}
