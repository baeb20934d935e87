"""A fitted model at work: `predict` of a few rows, `search` of many, and its file.

Rows and centres are those of the workload `embeddings`. A time is the median of many calls, as each is so short.
"""

import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import inputs, report
from benchmarks.libraries import FAISS, OURS
from benchmarks.measure import SHORT_SECONDS, Record, timed
from benchmarks.run import Run

# Rows in a call, centres, how many nearest are wanted, and the metric.
QUERIES = {
    "one-row": (1, 1024, 1, "euclidean"),
    "one-row-cosine": (1, 1024, 1, "cosine"),
    "one-row-32-centres": (1, 32, 1, "euclidean"),
    "8-rows": (8, 1024, 1, "euclidean"),
    "100-rows": (100, 1024, 1, "euclidean"),
    "300-rows": (300, 1024, 1, "euclidean"),
    "search-10": (10_000, 1024, 10, "euclidean"),
    "search-10-cosine": (10_000, 1024, 10, "cosine"),
    "search-100": (10_000, 1024, 100, "euclidean"),
}
FILE, FILE_CENTERS = "file", 4096
CASES = (*QUERIES, FILE)


def main(run: Run) -> None:
    for case in run.cases:
        for library in (OURS, FAISS):
            run.measure(case, library, save_and_load if case == FILE else query)
    columns = {
        "seconds": "Seconds",
        "label_sum": "Sum of labels",
        "load": "Load, seconds",
        "size": "Over centres' bytes",
    }
    rows = [
        [case, report.label(entry, record), *(_cell(record.get(name, "")) for name in columns)]
        for case, entries in run.records.items()
        for entry, record in entries.items()
    ]
    report.table(["Workload", "Library", *columns.values()], rows)
    over_faiss = run.ratios(OURS, FAISS)
    report.target_on_each("Time of predict over FAISS's", over_faiss, ["one-row", "8-rows"], "at most", 1)
    report.target_on_each("The same with 32 centres", over_faiss, ["one-row-32-centres"], "below", 3)
    report.target_on_each("Speed-up of search", run.ratios(FAISS, OURS), ["search-10"], "at least", 2)
    if saved := run.records.get(FILE, {}).get(OURS):
        report.target("The file over its centres' bytes", saved["size"], "below", 1.5)


def query(library: str, case: str, variant: int) -> Record:
    rows, k, n, metric = QUERIES[case]
    centers = np.load(inputs.fitted_centers("embeddings", variant))[:k].copy()
    X = np.array(np.load(inputs.rows("embeddings", variant), mmap_mode="r")[:rows])
    if metric == "cosine":  # FAISS is given directions, and so is spared that work.
        X, centers = (points / np.linalg.norm(points, axis=1, keepdims=True) for points in (X, centers))
    model = _model(library, centers, metric)
    if library == OURS and n == 1:
        seconds, labels = _median(partial(model.predict, X))
    else:
        seconds, (_, labels) = _median(partial(model.search, X, n))
    return {"seconds": seconds, "label_sum": int(labels.sum())}


def save_and_load(library: str, case: str, variant: int) -> Record:
    centers = np.array(np.load(inputs.rows("embeddings", variant), mmap_mode="r")[:FILE_CENTERS])
    model = _model(library, centers, "euclidean")
    if library == OURS:
        from centroidal import load

        save = model.save
    else:
        from faiss import read_index as load
        from faiss import write_index

        save = partial(write_index, model)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model")
        seconds = _median(partial(save, str(path)))[0]
        return {
            "seconds": seconds,
            "load": _median(partial(load, str(path)))[0],
            "size": path.stat().st_size / centers.nbytes,
        }


def _model(library: str, centers: np.ndarray, metric: str) -> Any:
    if library == OURS:
        from centroidal import KMeans

        return KMeans.from_centers(centers, metric=metric)
    import faiss

    index = (faiss.IndexFlatIP if metric == "cosine" else faiss.IndexFlatL2)(centers.shape[1])
    index.add(centers)
    return index


def _median(work: Callable[[], Any]) -> tuple[float, Any]:
    result, times, total = work(), [], 0.0
    while total < SHORT_SECONDS / 2 or len(times) < 3:
        times.append(timed(work)[0])
        total += times[-1]
    return statistics.median(times), result


def _cell(figure: object) -> object:
    return f"{figure:.4g}" if isinstance(figure, float) else figure
