"""`centroidal fit --memory 1GB` on 8 GB, and on a tenth of the rows, as a whole process that writes all its results.

`narrow` is one Parquet file of 62,500,000 rows and 16 float64 columns in overlapping groups, with k = 10. `features` is
a .npy file of 1,000,000 x 2,048 float32 with k = 256. It is generated to resemble a network's pooled image features:
not negative, half zeros, in 1,000 classes, with a falling spectrum. It is fitted with `--effort quick`, as a
codebook is: the default effort makes well over 100 passes on it.

The files are cached, and with the results they need 35 GB of disk. The system may hold them in its page cache, so a
pass over a cold disk can take longer.
"""

import json
import os
import subprocess
import sys
import zlib
from collections.abc import Iterator
from inspect import getsource
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from benchmarks import inputs, report
from benchmarks.libraries import OURS
from benchmarks.measure import Record, timed
from benchmarks.run import Run
from benchmarks.suites.spreadsheet import NOTE_PEAK
from centroidal.files import atomic_write
from centroidal.tables.io.writing import write_blocks

FULL = ("narrow", "features")
CASES = ("narrow-tenth", "narrow", "features-tenth", "features")
ROWS, COLUMNS, K = (
    {"narrow": 62_500_000, "features": 10**6},
    {"narrow": 16, "features": 2048},
    {"narrow": 10, "features": 256},
)
EFFORT = {"narrow": "auto", "features": "quick"}
GROUP_ROWS, SLAB_ROWS = 250_000, 5_000
WARM_UP_SHARE, WARM_UP_MEMORY = 50, {"narrow": "100MB", "features": "300MB"}

# The real command, with a note of when each stage and each pass began.
PROGRAM = """
import json, time
from centroidal import progress
from centroidal.cli.main import main

marks = [("starting", 0, time.perf_counter())]
def mark(event):
    if (step := (event.stage, event.done * (event.stage == "passes"))) != marks[-1][:2]:
        marks.append((*step, time.perf_counter()))
notes = pathlib.Path(os.environ["MARKS"])
atexit.register(lambda: notes.write_text(json.dumps([*marks, ("", 0, time.perf_counter())])))
with progress.watch(mark):
    main()
"""


def main(run: Run) -> None:
    for case in run.cases:
        run.measure(case, OURS, whole_process)
    records = {case: entries[OURS] for case, entries in run.records.items() if OURS in entries}
    figures = {
        "Rows": "{rows:,}",
        "File GB": "{file_gb:.2f}",
        "Seconds": "{seconds:.1f}",
        "Peak MB": "{peak_mb:.0f}",
        "Passes": "{n_iter}",
        "GB read in a pass": "{pass_gb:.2f}",
        "Seconds for a pass": "{pass_seconds:.3g}",
    }
    report.table(
        ["Workload", *figures], [[case, *(f.format(**own) for f in figures.values())] for case, own in records.items()]
    )
    stages = dict.fromkeys(stage for own in records.values() for stage in own["stages"])
    report.table(
        ["Seconds for", *records],
        [[stage, *(f"{own['stages'].get(stage, 0):.1f}" for own in records.values())] for stage in stages],
    )

    pairs = {case: (records.get(case), records.get(f"{case}-tenth")) for case in FULL}
    growth = {case: full["seconds"] / tenth["seconds"] for case, (full, tenth) in pairs.items() if full and tenth}
    peaks = {case: own["peak_mb"] for case, own in records.items()}
    report.target_on_each("Peak resident MB", peaks, CASES, "below", 1000)
    report.target_on_each("Time over that for a tenth of the rows", growth, FULL, "at most", 12)


def whole_process(library: str, case: str, variant: int) -> Record:
    kind, _, tenth = case.partition("-")
    if tenth:  # It runs first, and must not pay for compiling the kernels.
        launch(kind, variant, ROWS[kind] // WARM_UP_SHARE, WARM_UP_MEMORY[kind])
    return launch(kind, variant, ROWS[kind] // (10 if tenth else 1), "1GB")


def launch(kind: str, variant: int, n: int, memory: str) -> Record:
    path = data_file(kind, variant, n)
    with TemporaryDirectory(dir=inputs.CACHE) as folder:
        status, marks, results = (Path(folder, name) for name in ("status", "marks", "results"))
        command = [sys.executable, "-c", NOTE_PEAK + PROGRAM, "fit", path, "-k", str(K[kind]), "--memory", memory]
        command += ["--effort", EFFORT[kind]]
        environment = os.environ | {"STATUS": str(status), "MARKS": str(marks)}
        seconds, _ = timed(lambda: subprocess.run([*command, "-o", results], env=environment, check=True))
        summary = json.loads((results / "summary.json").read_text())
        (written,) = results.glob("clusters.*")
        labels = (pl.scan_parquet if kind == "narrow" else pl.scan_csv)(written).group_by("cluster").len()
        if (
            labels.sort("cluster").collect(engine="streaming")["len"].to_list() != summary["sizes"]
            or summary["rows"] != n
        ):
            raise RuntimeError("not every row was labelled")
        peak_kibibytes = int(status.read_text().split("VmHWM:")[1].split()[0])
        steps = json.loads(marks.read_text())
    stages, lengths = dict[str, float](), np.diff([time for *_, time in steps]).tolist()
    for (stage, *_), length in zip(steps, lengths, strict=False):
        stages[stage] = stages.get(stage, 0) + length
    n_iter = max(done for _, done, _ in steps)
    return {
        "rows": n,
        "file_gb": path.stat().st_size / 1e9,
        "seconds": seconds,
        "peak_mb": peak_kibibytes * 1024 / 1e6,
        "inertia": summary["inertia"],
        "n_iter": n_iter,
        "pass_gb": n * COLUMNS[kind] * 4 / 1e9,  # Both are clustered in float32.
        "pass_seconds": stages["passes"] / (n_iter + 1),  # One more pass assigns the rows to the last centres.
        "stages": stages,
    }


def data_file(kind: str, variant: int, n: int) -> Path:
    build, suffix = (narrow, "parquet") if kind == "narrow" else (features, "npy")
    path = inputs.CACHE / f"{kind}-{variant}-{n}-{zlib.crc32(getsource(build).encode()):x}.{suffix}"
    if not path.exists():
        inputs.CACHE.mkdir(exist_ok=True)
        slabs = build(np.random.default_rng(variant), n)
        if kind == "narrow":
            write_blocks(path, slabs)
            return path
        with atomic_write(path) as file:
            np.lib.format.write_array_header_1_0(
                file, {"descr": "<f4", "fortran_order": False, "shape": (n, COLUMNS[kind])}
            )
            file.writelines(slab.data for slab in slabs)
    return path


def narrow(rng: np.random.Generator, n: int) -> Iterator[pl.DataFrame]:
    d, groups = COLUMNS["narrow"], 12
    centers, widths = rng.normal(size=(d, groups)), rng.uniform(0.6, 1.4, groups)
    shares = rng.dirichlet(np.full(groups, 3.0))
    for start in range(0, n, GROUP_ROWS):
        group = rng.choice(groups, min(GROUP_ROWS, n - start), p=shares)
        width = widths[group]
        yield pl.DataFrame({f"x{at}": centers[at][group] + width * rng.standard_normal(len(group)) for at in range(d)})


def features(rng: np.random.Generator, n: int) -> Iterator[np.ndarray]:
    d, factors, classes = COLUMNS["features"], 128, 1000
    centers = rng.standard_normal((classes, factors), np.float32)
    mixing = (
        rng.standard_normal((factors, d), np.float32) * np.arange(1, factors + 1, dtype=np.float32)[:, None] ** -0.5
    )
    # Each row's noise is a random stretch of one long sequence, which is far quicker than drawing every cell.
    noise = sliding_window_view(0.7 * rng.standard_normal(1 << 24, np.float32), d)
    for start in range(0, n, SLAB_ROWS):
        size = min(SLAB_ROWS, n - start)
        scores = centers[rng.integers(classes, size=size)] + 0.7 * rng.standard_normal((size, factors), np.float32)
        yield np.maximum(scores @ mixing + noise[rng.integers(len(noise), size=size)], 0)
