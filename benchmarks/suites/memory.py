"""A fit's peak extra memory beside its bound: half the input, 64 bytes a row, and 100 MB.

`codebook` is 1,000,000 x 128 in float32 with k = 16,384, for three passes.
"""

import numpy as np

from benchmarks import inputs, jobs, libraries, report
from benchmarks.libraries import OURS
from benchmarks.measure import Record, one_run
from benchmarks.run import Run

CASES = (*inputs.ALL, "codebook")
GIVEN, DEFAULT = f"{OURS} from given centres", f"{OURS} default fit"


def main(run: Run) -> None:
    for case in run.cases:
        run.measure(case, GIVEN, peak, passes=3 if case == "codebook" else jobs.PASSES)
        if case != "codebook":
            run.measure(case, DEFAULT, peak)
    rows = [
        [
            case,
            report.label(entry, record),
            *(f"{mb:.0f}" for mb in (record["input_mb"], record["extra_mb"], bound(record))),
        ]
        for case, entries in run.records.items()
        for entry, record in entries.items()
    ]
    report.table(["Workload", "Fit", "Input MB", "Extra MB", "Bound MB"], rows)
    for entry, cases in ((GIVEN, CASES), (DEFAULT, inputs.ALL)):
        records = {case: entries[entry] for case, entries in run.records.items() if entry in entries}
        shares = {case: record["extra_mb"] / bound(record) for case, record in records.items()}
        report.target_on_each(f"Share of the bound, {entry}", shares, cases, "at most", 1)


def bound(record: Record) -> float:
    return record["input_mb"] / 2 + 64 * record["rows"] / 1e6 + 100


def peak(library: str, case: str, variant: int, passes: int | None = None) -> Record:
    adapter = libraries.adapter(library)
    X, start = np.load(inputs.rows(case, variant)), np.load(inputs.start(case, variant))

    def fit(rows: np.ndarray) -> object:
        return adapter.passes(rows, start, passes) if passes else adapter.fit(rows, len(start))

    fit(X[: len(X) // 10] if case == "codebook" else X)  # A warm-up on all of `codebook` would take minutes.
    record, _ = one_run(lambda: fit(X))
    return record | jobs.describe(X)
