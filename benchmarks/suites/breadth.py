"""Every feature, on a small and a large input, beside the usual way to do it with scikit-learn and pandas.

A feature is a pair of snippets. Those in Python are timed warm, inside a process. Commands are timed as whole warm
processes, beside a script. Features with targets of their own are also in `serving`, `small`, `commands` and `orders`.
"""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks import report, workloads
from benchmarks.libraries import OURS, SKLEARN
from benchmarks.measure import Record, timed
from benchmarks.run import Run

SMALL, COLUMNS, K = 1_000, 10, 8
SLOWEST = 1.5


class Feature(NamedTuple):
    ours: str
    peer: str
    large: int = 100_000
    reason: str = ""  # why it may be slower


def _estimator(ours: str, peer: str, large: int = 100_000, reason: str = "") -> Feature:
    return Feature(f"ct.{ours}.fit(X)", f"{peer}.fit(X)", large, reason)


_READ = "frame = pd.read_csv('rows.csv'); Z = preprocessing.scale(frame.iloc[:, 1:])"
_SWEEP = "[metrics.silhouette_score(Z, cluster.KMeans(k).fit_predict(Z), sample_size=5000) for k in range(2, 11)]"
_FIT = "frame['cluster'] = cluster.KMeans(K).fit_predict(Z); frame.to_csv('out.csv')"
_OTHERS = (
    "mixture.GaussianMixture(K), cluster.AgglomerativeClustering(K), cluster.HDBSCAN(copy=True), cluster.KMeans(K)"
)
_TOPICS = "cluster.KMeans(K).fit(TfidfVectorizer().fit_transform(texts))"
PYTHON = {
    "kmeans": _estimator("KMeans(K)", "cluster.KMeans(K)"),
    "minibatch": _estimator("MiniBatchKMeans(K)", "cluster.MiniBatchKMeans(K)"),
    "bisecting": _estimator("BisectingKMeans(K)", "cluster.BisectingKMeans(K)"),
    "mixture": _estimator(
        "GaussianMixture(K)",
        "mixture.GaussianMixture(K)",
        reason="It makes a second start, in a metric that it learns.",
    ),
    "dbscan": _estimator("DBSCAN(2.0, min_samples=10)", "cluster.DBSCAN(2.0, min_samples=10)", 20_000),
    "hdbscan": _estimator(
        "HDBSCAN(20)",
        "cluster.HDBSCAN(20, copy=True)",
        10_000,
        "It runs that class, then finds each row's neighbours for `predict`.",
    ),
    "hierarchical": _estimator("Hierarchical(K)", "cluster.AgglomerativeClustering(K)", 10_000),
    "seeding": Feature("ct.kmeans_plusplus(X, K)", "cluster.kmeans_plusplus(X, K)"),
    "predict": Feature("model.predict(X)", "model.predict(X)"),
    "transform": Feature("model.transform(X)", "model.transform(X)"),
    "score": Feature("model.score(X)", "model.score(X)"),
    "silhouette": Feature("ct.metrics.silhouette_score(X, y)", "metrics.silhouette_score(X, y)", 10_000),
    "calinski": Feature("ct.metrics.calinski_harabasz(X, y)", "metrics.calinski_harabasz_score(X, y)"),
    "davies": Feature("ct.metrics.davies_bouldin(X, y)", "metrics.davies_bouldin_score(X, y)"),
    "rand": Feature("ct.metrics.adjusted_rand_index(y, y[::-1])", "metrics.adjusted_rand_score(y, y[::-1])"),
    "information": Feature(
        "ct.metrics.normalized_mutual_information(y, y[::-1])", "metrics.normalized_mutual_info_score(y, y[::-1])"
    ),
    "choose_k": Feature("ct.choose_k(X, range(2, 11))", f"Z = X; {_SWEEP}"),
    "stability": Feature(
        "ct.stability(X, y)", "[cluster.KMeans(K).fit(utils.resample(X)).predict(X) for _ in range(20)]"
    ),
    "read_table": Feature(
        "ct.read_table('rows.csv')",
        "pd.read_csv('rows.csv')",
        reason="It finds the separator and the header, and keeps cells as text before it types them.",
    ),
    "segment": Feature(
        "ct.segment('rows.csv')",
        f"{_READ}; {_SWEEP}",
        reason="It also simulates clouds, resamples, and explains the clusters.",
    ),
    "topics": Feature(
        "ct.topics(texts, K)",
        _TOPICS,
        20_000,
        "It tests the topics against shuffled words, and finds names and boilerplate.",
    ),
}
COMMANDS = {
    "fit": Feature("fit rows.csv -o out --force", f"{_READ}; {_SWEEP}; {_FIT}"),
    "fit-k": Feature(f"fit rows.csv -k {K} -o out --force", f"{_READ}; {_FIT}"),
    "fit-excel": Feature(
        f"fit rows.csv -k {K} --excel -o out --force", f"{_READ}; {_FIT}; frame.to_excel('out.xlsx')", 20_000
    ),
    "choose-k": Feature("choose-k rows.csv", f"{_READ}; {_SWEEP}"),
    "compare": Feature(
        f"compare rows.csv -k {K}",
        f"{_READ}; [m.fit(Z) for m in ({_OTHERS})]",
        10_000,
        "It runs nine methods to the peer's four, and judges each.",
    ),
    "evaluate": Feature(
        "evaluate fitted/clusters.csv --labels cluster",
        "f = pd.read_csv('fitted/clusters.csv'); Z = preprocessing.scale(f.filter(like='x')); "
        "metrics.silhouette_score(Z, f.cluster, sample_size=10000)",
    ),
    "apply": Feature(
        "predict fitted/model.json rows.csv -o out.csv --force",
        f"{_READ}; frame['cluster'] = metrics.pairwise_distances_argmin(Z, Z[:K]); frame.to_csv('out.csv')",
    ),
}
FEATURES = PYTHON | COMMANDS
CASES = tuple(FEATURES)
IMPORTS = {
    OURS: "import centroidal as ct",
    SKLEARN: "import pandas as pd; from sklearn import cluster, metrics, mixture, preprocessing, utils; "
    f"from sklearn.feature_extraction.text import TfidfVectorizer; K = {K}",
}


def main(run: Run) -> None:
    rows, unexplained = [], {}
    for case in run.cases:
        for library in (OURS, SKLEARN):
            run.measure(case, library, measure)
        small, large = (run.ratios(OURS, SKLEARN, size).get(case) for size in ("small", "large"))
        if small and large:
            ours, feature = run.records[case][OURS], FEATURES[case]
            times = [
                f"{ours['small']:.3g}",
                f"{small:.2f}",
                f"{feature.large:,}",
                f"{ours['large']:.3g}",
                f"{large:.2f}",
            ]
            rows.append([case, *times, feature.reason if max(small, large) > SLOWEST else ""])
            unexplained |= {} if feature.reason else {case: max(small, large)}
    report.table(["Feature", f"Seconds, {SMALL:,} rows", "Over peer", "Rows", "Seconds", "Over peer", "Reason"], rows)
    cases = [case for case in CASES if not FEATURES[case].reason]
    report.target_on_each("Time over the peer's, where no reason is stated", unexplained, cases, "at most", SLOWEST)


def measure(library: str, case: str, variant: int) -> Record:
    feature, record = FEATURES[case], {}
    snippet = feature.ours if library == OURS else feature.peer
    for size, n in (("small", SMALL), ("large", feature.large)):
        with TemporaryDirectory() as folder:
            os.chdir(folder)
            names = _inputs(library, snippet, n, variant)
            if case in PYTHON:
                work = partial(exec, compile(snippet, case, "exec"), names)
            else:
                arguments = ["-m", "centroidal", *snippet.split()] if library == OURS else ["-c", IMPORTS[library]]
                arguments[-1] += "" if library == OURS else f"; {snippet}"
                work = partial(_launch, *arguments)
            times = [timed(work)[0]]
            while (len(times) < 2 and (library == OURS or times[0] < 1)) or sum(times[1:]) < 0.2 > times[-1]:
                times.append(timed(work)[0])
            record[size] = min(times)
    return record


def _inputs(library: str, snippet: str, n: int, variant: int) -> dict[str, Any]:
    """The names that a snippet uses. The files that it reads are written to the current folder."""
    rng = np.random.default_rng(variant)
    X = workloads.mixture(rng, n, COLUMNS, K, 1.5, np.float64)
    names: dict[str, Any] = {"X": X, "K": K, "y": ((X[:, None] - X[:K]) ** 2).sum(axis=2).argmin(axis=1)}
    exec(IMPORTS[library], names)
    if snippet.startswith("model"):
        names["model"] = names["ct" if library == OURS else "cluster"].KMeans(K).fit(X)
    if "texts" in snippet:
        words = np.array(["".join(letters) for letters in rng.choice(list("abcdefghijklmnop"), (5_000, 6))])
        numbers = rng.zipf(1.3, (n, 40)) + 500 * names["y"][:, None] * (rng.random((n, 40)) < 0.4)
        names["texts"] = [" ".join(row) for row in words[numbers % len(words)]]
    if ".csv" in snippet:
        pd.DataFrame(X.round(3)).add_prefix("x").rename_axis("id").to_csv(Path("rows.csv"))
    if "fitted/" in snippet:
        _launch("-m", "centroidal", "fit", "rows.csv", "-k", str(K), "-o", "fitted")
    return names


def _launch(*arguments: str) -> None:
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
