"""Whether the methods for other shapes recover the authors' labels with no options (needs --data).

The figure is the adjusted Rand index, with noise counted as one more cluster, on raw values and on z-scores. "Noisy" is
the worst of ten draws of 2% uniform noise in the data's box, judged on the original rows. The folder holds
labelled/NAME.data.gz and labelled/NAME.labels0.gz.
"""

from pathlib import Path

import numpy as np

import centroidal as ct
from benchmarks import report
from benchmarks.libraries import OURS
from benchmarks.measure import Record
from benchmarks.run import Run

NEEDS_DATA = True
BY_DBSCAN, BY_HDBSCAN = ("chainlink", "lsun", "spiral", "hepta"), ("jain", "unbalance")
CASES = (*BY_DBSCAN, *BY_HDBSCAN)
DRAWS, NOISE_SHARE = 10, 0.02
FIGURES = ("raw", "z-scores", "noisy raw", "noisy z-scores", "k-means")


def main(run: Run) -> None:
    for case in run.cases:
        run.measure(case, OURS, recover, folder=run.data)
    records = {case: entries[OURS] for case, entries in run.records.items() if OURS in entries}
    rows = [
        [case, report.label(record["method"], record), *(f"{record[name]:.3f}" for name in FIGURES), record["advice"]]
        for case, record in records.items()
    ]
    report.table(["Data", "Method", *map(str.capitalize, FIGURES), "Advice after k-means"], rows)
    for title, names, bound in (("clean", FIGURES[:2], 0.9), ("noisy", FIGURES[2:4], 0.8)):
        worst = {case: min(record[name] for name in names) for case, record in records.items()}
        report.target_on_each(f"DBSCAN's adjusted Rand index, {title}", worst, BY_DBSCAN, "at least", bound)


def recover(library: str, case: str, variant: int, folder: Path) -> Record:
    from centroidal.estimators.density import DBSCAN, HDBSCAN  # Here, so that other suites do not load scikit-learn.
    from centroidal.selection.diagnosis import diagnose

    X = np.loadtxt(folder / "labelled" / f"{case}.data.gz")
    truth = np.loadtxt(folder / "labelled" / f"{case}.labels0.gz", dtype=int)
    model, rng = DBSCAN() if case in BY_DBSCAN else HDBSCAN(), np.random.default_rng(variant)
    draws = rng.uniform(X.min(axis=0), X.max(axis=0), (DRAWS, round(NOISE_SHARE * len(X)), X.shape[1]))

    def score(rows: np.ndarray) -> float:
        return ct.metrics.adjusted_rand_index(truth, model.fit_predict(rows)[: len(X)])

    labels = ct.kmeans(_z_scores(X), len(np.unique(truth))).labels
    advice = diagnose(_z_scores(X), labels)
    return {
        "method": type(model).__name__,
        "raw": score(X),
        "z-scores": score(_z_scores(X)),
        "noisy raw": min(score(np.vstack([X, noise])) for noise in draws),
        "noisy z-scores": min(score(_z_scores(np.vstack([X, noise]))) for noise in draws),
        "k-means": ct.metrics.adjusted_rand_index(truth, labels),
        "advice": advice.method if advice else "none",
    }


def _z_scores(X: np.ndarray) -> np.ndarray:
    return (X - X.mean(axis=0)) / X.std(axis=0)
