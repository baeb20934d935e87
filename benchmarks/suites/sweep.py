"""k = 2 to 20 on 20,000 rows: `choose_k` against the usual loop of KMeans and silhouette_score."""

import numpy as np

from benchmarks import inputs, report
from benchmarks.libraries import OURS, SKLEARN
from benchmarks.measure import Record, best_run
from benchmarks.run import Run

CASES = ("table",)
ROWS = 20_000
KS = range(2, 21)


def main(run: Run) -> None:
    for case in run.cases:
        for library in (OURS, SKLEARN):
            run.measure(case, library, sweep)
    rows = [
        [case, report.label(entry, record), f"{record['seconds']:.3g}", record["k"]]
        for case, entries in run.records.items()
        for entry, record in entries.items()
    ]
    report.table(["Workload", "Library", "Seconds", "Chosen k"], rows)
    report.target_on_each("Speed-up over the usual loop", run.ratios(SKLEARN, OURS), CASES, "at least", 10)


def sweep(library: str, case: str, variant: int) -> Record:
    whole = np.load(inputs.rows(case, variant), mmap_mode="r")
    X = whole[np.random.default_rng(variant).choice(len(whole), ROWS, replace=False)]
    choose = _ours if library == OURS else _usual_loop
    record, k = best_run(lambda: choose(X, variant), compiles=library == OURS)
    return record | {"k": k}


def _ours(X: np.ndarray, seed: int) -> int:
    import centroidal as ct

    return ct.choose_k(X, KS, random_state=seed).k


def _usual_loop(X: np.ndarray, seed: int) -> int:
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    return max(KS, key=lambda k: silhouette_score(X, KMeans(k, random_state=seed).fit_predict(X)))
