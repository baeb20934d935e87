"""Small default fits, and batches of small problems, beside the usual peer of each.

A fit's time and inertia are means over several seeds, as both libraries' work depends on the seed.
"""

from collections.abc import Callable
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

from benchmarks import report, workloads
from benchmarks.libraries import CKWRAP, FAISS, OURS, SKLEARN
from benchmarks.measure import Record, best_run, timed
from benchmarks.run import Run

SHAPES = {"200x8": (200, 8, 8), "2000x8": (2_000, 8, 5), "1000x384": (1_000, 384, 10), "20000x10": (20_000, 10, 8)}
CLOUDS = tuple(f"{shape}-cloud" for shape in SHAPES)
QUANTISERS = {"pq-10000": 10_000, "pq-65536": 65_536, "pq-65536-cloud": 65_536}
LINES = {f"lines-{n}-k{k}": (n, k) for n in (128, 1_024, 4_096) for k in (4, 16)}
CASES = (*SHAPES, *CLOUDS, *QUANTISERS, *LINES)
SEEDS, REPEATS = 8, 3
SUBVECTORS, CODES = 8, 256
LINE_VALUES = 1 << 18
RESTARTS = " n_init=10"


def main(run: Run) -> None:
    for case in run.cases:
        if case in QUANTISERS or case in LINES:
            peer, job = (FAISS, quantise) if case in QUANTISERS else (CKWRAP, cut_lines)
            for library in (OURS, peer):
                run.measure(case, library, job)
        else:
            for library in (OURS, SKLEARN):
                run.measure(case, library, fit, n_init=1)
                run.measure(case, library + RESTARTS, fit, n_init=10)
    rows = [
        [case, report.label(entry, record), f"{1e3 * record['seconds']:.3g}", f"{record['inertia']:.6g}"]
        for case, entries in run.records.items()
        for entry, record in entries.items()
    ]
    report.table(["Case", "Library", "Milliseconds", "Inertia"], rows)
    for mode in ("", RESTARTS):
        for kind, cases in (("groups", tuple(SHAPES)), ("one cloud", CLOUDS)):
            speedups = run.ratios(SKLEARN + mode, OURS + mode)
            report.target_on_mean(f"Speed-up over scikit-learn{mode} on {kind}", speedups, cases, 1)
    report.target_on_each("Speed-up over FAISS", run.ratios(FAISS, OURS), tuple(QUANTISERS), "at least", 3)
    report.target_on_each("Error over FAISS's", run.ratios(OURS, FAISS, "inertia"), tuple(QUANTISERS), "at most", 1)
    report.target_on_each("Speed-up over ckwrap", run.ratios(CKWRAP, OURS), tuple(LINES), "at least", 2)


def fit(library: str, case: str, variant: int, n_init: int) -> Record:
    if library == OURS:
        from centroidal import KMeans
    else:
        from sklearn.cluster import KMeans  # type: ignore[no-redef]

    (n, d, k), rng = SHAPES[case.removesuffix("-cloud")], np.random.default_rng(variant)
    spread, dtype = (1.5, np.float64) if d < 100 else (0.4, np.float32)
    X = rng.normal(size=(n, d)).astype(dtype) if case in CLOUDS else workloads.mixture(rng, n, d, k + 1, spread, dtype)
    models = [KMeans(k, n_init=n_init, random_state=seed) for seed in range(SEEDS)]
    models[0].fit(X)
    seconds = [min(timed(partial(model.fit, X))[0] for _ in range(REPEATS if n_init == 1 else 1)) for model in models]
    return {"seconds": fmean(seconds), "inertia": fmean(model.inertia_ for model in models)}


def quantise(library: str, case: str, variant: int) -> Record:
    """Codebooks for 64 columns. Ours is `effort="quick"`, and also gives the codes; FAISS only trains."""
    n, rng = QUANTISERS[case], np.random.default_rng(variant)
    X = rng.normal(size=(n, 64)).astype(np.float32) if case.endswith("cloud") else workloads.patches(rng, n, 8, 1)
    if library == OURS:
        return _batch(X.reshape(n, SUBVECTORS, -1).transpose(1, 0, 2), CODES, effort="quick")
    import faiss

    def train() -> Any:
        quantiser = faiss.ProductQuantizer(X.shape[1], SUBVECTORS, CODES.bit_length() - 1)
        quantiser.train(X)
        return quantiser

    return _assessed(train, lambda found: np.square(found.decode(found.compute_codes(X)) - X, dtype=float).sum())


def cut_lines(library: str, case: str, variant: int) -> Record:
    """Each row of a matrix alone. ckwrap takes one at a time, on one thread."""
    n, k = LINES[case]
    X = np.random.default_rng(variant).normal(size=(LINE_VALUES // n, n))
    if library == OURS:
        return _batch(X[:, :, None], k)
    import ckwrap

    return _assessed(lambda: [ckwrap.ckmeans(x, k) for x in X], lambda found: sum(sum(one.withinss) for one in found))


def _batch(Xs: np.ndarray, k: int, **options: Any) -> Record:
    from centroidal import kmeans_batch

    return _assessed(partial(kmeans_batch, Xs, k, **options), lambda found: found.inertia.sum())


def _assessed(work: Callable[[], Any], inertia_of: Callable[[Any], float]) -> Record:
    record, found = best_run(work, compiles=True)
    return record | {"inertia": float(inertia_of(found))}
