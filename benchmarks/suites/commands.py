"""`centroidal fit` as a whole warm process, on vectors and on a small and a wide table.

`vectors` are 20,000 real sentence embeddings of 384 numbers in a .npy file, with k = 256. "bare" is `fit --bare`, and
"script" loads the file, calls `ct.kmeans` and saves its two arrays. `short` is a CSV of 1,200 customers, and `wide` one
of 500 rows and 5,000 columns; for both, k is chosen. The peer is a script that fits scikit-learn's KMeans: once on the
vectors, and on a table as in the `spreadsheet` suite. It explains nothing and writes nothing.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks import inputs, report
from benchmarks.libraries import OURS, SKLEARN
from benchmarks.measure import Record, timed
from benchmarks.run import Run
from benchmarks.suites import spreadsheet

CASES = ("vectors", "short", "wide")
BARE, SCRIPT = f"{OURS} bare", f"{OURS} script"
K, RUNS = 256, 3

COMMAND = ["-m", "centroidal", "fit"]
LOADING = "import sys, numpy as np; X = np.load(sys.argv[1])"
OUR_SCRIPT = (
    f"{LOADING}; import centroidal as ct; r = ct.kmeans(X, {K}); np.save('c', r.centers); np.save('l', r.labels)"
)
PEER_SCRIPT = f"{LOADING}; from sklearn.cluster import KMeans; KMeans({K}, random_state=0).fit(X)"


def main(run: Run) -> None:
    for case in run.cases:
        if case == "vectors":
            run.measure(case, OURS, whole_process, arguments=[*COMMAND, "-k", str(K)])
            run.measure(case, BARE, whole_process, arguments=[*COMMAND, "-k", str(K), "--bare"])
            run.measure(case, SCRIPT, whole_process, arguments=["-c", OUR_SCRIPT])
            run.measure(case, SKLEARN, whole_process, arguments=["-c", PEER_SCRIPT])
        else:
            run.measure(case, OURS, whole_process, arguments=COMMAND)
            run.measure(case, SKLEARN, whole_process, arguments=["-c", spreadsheet.PEER])
    rows = [
        [case, report.label(entry, record), f"{record['seconds']:.2f}", f"{record['output_mb']:.1f}"]
        for case, entries in run.records.items()
        for entry, record in entries.items()
    ]
    report.table(["Input", "Program", "Seconds", "Output MB"], rows)
    report.target_on_each("Time of --bare over the script's", run.ratios(BARE, SCRIPT), ["vectors"], "at most", 1.5)
    report.target_on_each("Time over scikit-learn's", run.ratios(OURS, SKLEARN), CASES, "at most", 1.5)


def whole_process(library: str, case: str, variant: int, arguments: list[str]) -> Record:
    """The best of a few runs, of which the first also compiles the kernels."""
    with TemporaryDirectory() as folder:
        command = [sys.executable, *arguments, write_input(case, variant, Path(folder))]
        return min((launch(command) for _ in range(RUNS)), key=lambda record: record["seconds"])


def launch(command: list[str | Path]) -> Record:
    with TemporaryDirectory() as folder:
        seconds, _ = timed(lambda: subprocess.run(command, cwd=folder, check=True))
        n_bytes = sum(file.stat().st_size for file in Path(folder).rglob("*") if file.is_file())
    return {"seconds": seconds, "output_mb": n_bytes / 1e6}


def write_input(case: str, variant: int, folder: Path) -> Path:
    rng, path = np.random.default_rng(variant), folder / ("rows.npy" if case == "vectors" else "rows.csv")
    if case == "vectors":
        np.save(path, np.load(inputs.rows("sentences", variant))[:20_000])
    elif case == "short":
        spreadsheet.customers(rng, 1_200).write_csv(path)
    else:
        values = rng.normal(0, 0.5, (4, 5_000))[rng.integers(4, size=500)] + rng.normal(size=(500, 5_000))
        pl.DataFrame(values.round(3), [f"gene_{number}" for number in range(5_000)], orient="row").write_csv(path)
    return path
