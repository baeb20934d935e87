"""A fit's peak extra memory beside its bound: half the input, 64 bytes a row, and 100 MB.

`codebook` is 1,000,000 x 128 in float32 with k = 16,384, for three passes. `tokens` are real embeddings, which
are also fitted in each narrow type, under both metrics, by default and quickly.
"""

from itertools import product
from typing import Any

import numpy as np

from benchmarks import inputs, jobs, libraries, report
from benchmarks.libraries import OURS
from benchmarks.measure import Record, one_run
from benchmarks.run import Run

CASES = (*inputs.ALL, "codebook", "tokens")
TYPES = ("float32", "float16", "bfloat16", "int8", "uint8")
MODES = {
    f"{OURS} {dtype}, {metric}, {effort}": {"dtype": dtype, "metric": metric, "effort": effort}
    for dtype in TYPES
    for metric, effort in product(("euclidean", "cosine"), ("auto", "quick"))
}
GIVEN, DEFAULT = f"{OURS} from given centres", f"{OURS} default fit"


def main(run: Run) -> None:
    for case in run.cases:
        run.measure(case, GIVEN, peak, passes=3 if case == "codebook" else jobs.PASSES)
        if case in inputs.ALL:
            run.measure(case, DEFAULT, peak)
        for entry, options in MODES.items() if case == "tokens" else ():
            run.measure(case, entry, peak, **options)
    rows = [
        [
            case,
            report.label(entry, record),
            *(f"{mb:.0f}" for mb in (record["input_mb"], record["extra_mb"], bound(record))),
            f"{record['seconds']:.2f}",
        ]
        for case, entries in run.records.items()
        for entry, record in entries.items()
    ]
    report.table(["Workload", "Fit", "Input MB", "Extra MB", "Bound MB", "Seconds"], rows)
    for entry, cases in ((GIVEN, CASES), (DEFAULT, inputs.ALL)):
        records = {case: entries[entry] for case, entries in run.records.items() if entry in entries}
        shares = {case: record["extra_mb"] / bound(record) for case, record in records.items()}
        report.target_on_each(f"Share of the bound, {entry}", shares, cases, "at most", 1)
    records = run.records.get("tokens", {})
    shares = {entry: records[entry]["extra_mb"] / bound(records[entry]) for entry in MODES if entry in records}
    report.target_on_each("Share of the bound, tokens in each type", shares, tuple(MODES), "at most", 1)


def bound(record: Record) -> float:
    return record["input_mb"] / 2 + 64 * record["rows"] / 1e6 + 100


def stored_as(dtype: str, X: np.ndarray) -> np.ndarray:
    """Bytes hold four standard deviations on either side of zero."""
    if dtype == "bfloat16":
        import ml_dtypes

        return X.astype(ml_dtypes.bfloat16)
    if "int" in dtype:
        X = (X * (32 / X.std())).round().clip(-128, 127) + (128 if dtype == "uint8" else 0)
    return X.astype(dtype)


def peak(library: str, case: str, variant: int, passes: int | None = None, dtype: str = "", **options: Any) -> Record:
    adapter = libraries.adapter(library)
    X, start = np.load(inputs.rows(case, variant)), np.load(inputs.start(case, variant))
    X = stored_as(dtype, X) if dtype else X

    def fit(rows: np.ndarray) -> object:
        return adapter.passes(rows, start, passes) if passes else adapter.fit(rows, len(start), **options)

    fit(X[: len(X) // 10] if case == "codebook" else X)  # A warm-up on all of `codebook` would take minutes.
    record, _ = one_run(lambda: fit(X))
    return record | jobs.describe(X)
