"""Real tables with known classes: the adjusted Rand index of each recipe, and whether the verdict is right (--data).

The folder holds real/NAME.csv.gz, each with its classes in the column `known_class`. Every table there is used. The
peers get the usual preparation: z-scores, means for missing values, and one-hot categories. Noise counts as a cluster.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import centroidal as ct
from benchmarks import groups, report
from benchmarks.libraries import CLUSTPY, OURS, SKLEARN
from benchmarks.measure import Record
from benchmarks.run import Run
from centroidal.methods.registry import METHODS

NEEDS_DATA = True
CASES = ("tables", "seeds", "clouds")
TRUTH = "known_class"
TRUE_K, AUTO = f"{OURS} true-k", f"{OURS} true-k auto"
PEERS = (
    *(f"{SKLEARN} {recipe}" for recipe in ("silhouette", "mixture-bic", "hdbscan", "true-k")),
    *(f"{CLUSTPY} {recipe}" for recipe in ("x-means", "dip-means")),
)
MAX_K, SEEDS = 20, 8
RECOVERED = 0.6  # as an adjusted Rand index
NO_GROUPS = ("none", "too_few")


def main(run: Run) -> None:
    if "tables" in run.cases:
        for entry in (OURS, TRUE_K, *[AUTO] * ("auto" in METHODS), *PEERS):
            run.measure("tables", entry, score_tables, folder=run.data, recipe=entry.partition(" ")[2])
        _show_tables(run.records["tables"])
    for case, job, title, bound in (
        ("seeds", vary_seed, f"Tables with the same k and verdict for {SEEDS} seeds, %", 90),
        ("clouds", judge_clouds, "Structureless clouds that are said to have no groups, %", 95),
    ):
        if case in run.cases:
            run.measure(case, OURS, job, folder=run.data)
            if record := run.records[case].get(OURS):
                _share_target(title, record["misses"], record["sets"], bound)


def _show_tables(records: dict[str, Record]) -> None:
    results = {entry: record["tables"] for entry, record in records.items()}
    means = {entry: np.mean([one["ari"] for one in tables.values()]) for entry, tables in results.items()}
    rows = [
        [name, *(f"{tables[name]['ari']:z.2f} ({tables[name]['k']})" for tables in results.values())]
        for name in next(iter(results.values()), ())
    ]
    header = ["Table: index (k)", *(report.label(entry, record) for entry, record in records.items())]
    report.table(header, [*rows, ["Mean", *(f"{mean:.3f}" for mean in means.values())]])
    if OURS in results:
        report.target("Mean adjusted Rand index with no options", means[OURS], "at least", 0.52)
    if {OURS, TRUE_K} <= results.keys():
        recovered = [name for name, one in results[TRUE_K].items() if one["ari"] >= RECOVERED]
        denied = [name for name in recovered if results[OURS][name]["finding"] in NO_GROUPS]
        _share_target("Tables that k-means recovers and that are said to have groups, %", denied, len(recovered), 90)
    if {AUTO, TRUE_K} <= results.keys():
        report.target("Mean adjusted Rand index of --method auto with the true k", means[AUTO], "at least", 0.56)
        loss = max(one["ari"] - results[AUTO][name]["ari"] for name, one in results[TRUE_K].items())
        report.target("Its greatest loss to k-means", loss, "at most", 0.1)


def _share_target(title: str, misses: list[str], total: int, bound: int) -> None:
    if total:
        note = f"; {total - len(misses)} of {total}" + "".join(f"; not {miss}" for miss in misses)
        report.target(title, 100 * (1 - len(misses) / total), "at least", bound, note)


def score_tables(library: str, case: str, variant: int, folder: Path, recipe: str) -> Record:
    tables = {}
    for name, path in _paths(folder).items():
        frame = pl.read_csv(path, infer_schema_length=None, null_values=["NA", ""])
        truth = frame[TRUTH].rank("dense").to_numpy()
        k, finding = int(truth.max()) if "true-k" in recipe else None, None
        if library == OURS:
            found = ct.segment(path, k, method="auto" if "auto" in recipe else None, truth=TRUTH, random_state=variant)
            labels, finding = found.labels, _finding(found)
        else:
            labels = _by_peer(_usual_rows(frame.drop(TRUTH)), recipe, k, variant)
        index = ct.metrics.adjusted_rand_index(truth, labels)
        tables[name] = {"ari": index, "k": len(np.unique(labels[labels >= 0])), "finding": finding}
    return {"tables": tables}


def vary_seed(library: str, case: str, variant: int, folder: Path) -> Record:
    misses = []
    for name, path in _paths(folder).items():
        fits = [ct.segment(path, truth=TRUTH, random_state=SEEDS * variant + seed) for seed in range(SEEDS)]
        if len(answers := {f"{found.k} {_finding(found)}" for found in fits}) > 1:
            n_close = sum(found.summary["choice"].get("is_close", False) for found in fits)
            misses.append(f"{name} ({' or '.join(sorted(answers))}, called close {n_close} times)")
    return {"sets": len(_paths(folder)), "misses": misses}


def judge_clouds(library: str, case: str, variant: int, folder: Path) -> Record:
    findings = {name: _finding(ct.segment(table, random_state=variant)) for name, table in groups.cloud_tables(variant)}
    return {"sets": len(findings), "misses": [name for name, finding in findings.items() if finding not in NO_GROUPS]}


def _paths(folder: Path) -> dict[str, Path]:
    return {path.name.removesuffix(".csv.gz"): path for path in sorted((folder / "real").glob("*.csv.gz"))}


def _finding(found: Any) -> str:
    return str(found.summary["explanation"]["verdict"]["finding"])


def _usual_rows(frame: pl.DataFrame) -> np.ndarray:
    from sklearn.preprocessing import scale

    numbers = frame.select(pl.selectors.numeric().cast(pl.Float64).fill_null(strategy="mean"))
    categories = frame.drop(numbers.columns)
    parts = [scale(numbers.to_numpy())] if numbers.width else []
    return np.hstack(parts + ([categories.to_dummies().to_numpy()] if categories.width else [])).astype(np.float64)


def _by_peer(X: np.ndarray, recipe: str, k: int | None, seed: int) -> np.ndarray:
    from sklearn.cluster import HDBSCAN, KMeans
    from sklearn.metrics import silhouette_score
    from sklearn.mixture import GaussianMixture

    def kmeans(k: int | None) -> np.ndarray:
        return KMeans(k, n_init=10, random_state=seed).fit_predict(X)

    def silhouette(labels: np.ndarray) -> float:
        return silhouette_score(X, labels, sample_size=2_000, random_state=seed)

    def by_clustpy(name: str) -> np.ndarray:
        from clustpy import centroid

        return getattr(centroid, name)(max_n_clusters=MAX_K, random_state=seed).fit(X).labels_

    mixtures = (GaussianMixture(k, random_state=seed).fit(X) for k in range(1, 11))
    recipes: dict[str, Callable[[], np.ndarray]] = {
        "true-k": lambda: kmeans(k),
        "silhouette": lambda: max(map(kmeans, range(2, MAX_K + 1)), key=silhouette),
        "mixture-bic": lambda: min(mixtures, key=lambda mixture: mixture.bic(X)).predict(X),
        "hdbscan": lambda: HDBSCAN(copy=True).fit_predict(X),
        "x-means": lambda: by_clustpy("XMeans"),
        "dip-means": lambda: by_clustpy("ProjectedDipMeans"),
    }
    return recipes[recipe]()
