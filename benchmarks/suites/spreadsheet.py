"""A CSV of 1,000,000 rows and 20 columns becomes a report, with k chosen, as a whole process.

Ours is `centroidal fit FILE`, which also writes every row back. The peer reads the file with pandas, fills gaps, scales
the numbers, encodes the categories, and fits scikit-learn's KMeans for k = 2 to 10; it chooses no k and writes nothing.
`customers` has an ID, a date, three categories, 15 numbers and gaps. `readings` has only numbers such as 4.7, so its
file is small for its cells.
"""

import os
import subprocess
import sys
import zlib
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks import inputs, report
from benchmarks.libraries import OURS, SKLEARN
from benchmarks.measure import Record, timed
from benchmarks.run import Run
from centroidal.files import atomic_write

CASES = ("customers", "readings")
ROWS, WARM_UP_ROWS, GROUPS = 1_000_000, 150_000, 5

PEER = """
import sys
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

frame = pd.read_csv(sys.argv[1]).drop(columns=["customer_id", "last_order"], errors="ignore")
numbers = frame.select_dtypes("number")
frame[numbers.columns] = StandardScaler().fit_transform(numbers.fillna(numbers.median()))
X = pd.get_dummies(frame).to_numpy(float)
for k in range(2, 11):
    KMeans(k, random_state=0).fit(X)
"""
# A child's own peak: the figure that `wait4` gives includes the size of the parent that started it.
NOTE_PEAK = """
import atexit, os, pathlib
atexit.register(lambda: pathlib.Path(os.environ["STATUS"]).write_text(pathlib.Path("/proc/self/status").read_text()))
"""
COMMAND = "from centroidal.cli.main import main; main()"


def main(run: Run) -> None:
    race(run, whole_process, CASES)


def race(run: Run, job: Callable[[str, str, int], Record], cases: Sequence[str]) -> None:
    for case in run.cases:
        for library in (OURS, SKLEARN):
            run.measure(case, library, job)
    rows = [
        [
            case,
            report.label(entry, record),
            f"{record['seconds']:.2f}",
            *(f"{record[figure]:.0f}" for figure in ("input_mb", "peak_mb")),
        ]
        for case, entries in run.records.items()
        for entry, record in entries.items()
    ]
    report.table(["Table", "Library", "Seconds", "File MB", "Peak MB"], rows)
    report.target_on_each("Time over pandas and scikit-learn's", run.ratios(OURS, SKLEARN), cases, "below", 1)


def whole_process(library: str, case: str, variant: int) -> Record:
    if library == OURS:
        launch(library, table_file(case, variant, WARM_UP_ROWS))  # compiles the kernels
    return launch(OURS if library == OURS else PEER, table_file(case, variant, ROWS))


def launch(program: str, path: Path, *options: str) -> Record:
    """`program` is `OURS`, or the source of a peer's script."""
    with TemporaryDirectory() as folder:
        status, results = Path(folder, "status"), Path(folder, "results")
        arguments = ["fit", path, "-o", results, *options] if program == OURS else [path]
        command = [sys.executable, "-c", NOTE_PEAK + (COMMAND if program == OURS else program), *arguments]
        seconds, _ = timed(lambda: subprocess.run(command, env=os.environ | {"STATUS": str(status)}, check=True))
        if program == OURS and not (results / "report.html").exists():
            raise RuntimeError("no report was written")
        peak_kibibytes = int(status.read_text().split("VmHWM:")[1].split()[0])
    return {"seconds": seconds, "peak_mb": peak_kibibytes * 1024 / 1e6, "input_mb": path.stat().st_size / 1e6}


def table_file(case: str, variant: int, n: int) -> Path:
    recipe = zlib.crc32(Path(__file__).read_bytes())
    path = inputs.CACHE / f"{case}-{variant}-{n}-{recipe:x}.csv"
    if not path.exists():
        inputs.CACHE.mkdir(exist_ok=True)
        build = customers if case == "customers" else readings
        with atomic_write(path) as file:
            build(np.random.default_rng(variant), n).write_csv(file, date_format="%d/%m/%Y")
    return path


def customers(rng: np.random.Generator, n: int) -> pl.DataFrame:
    group = rng.choice(GROUPS, n, p=[0.35, 0.25, 0.2, 0.12, 0.08])

    def trait() -> np.ndarray:
        return 0.85 * rng.normal(size=GROUPS)[group] + 0.5 * rng.normal(size=n)

    def category(*levels: str) -> pl.Series:
        return pl.Series(levels).gather(np.clip(len(levels) * (0.5 + trait() / 4), 0, len(levels) - 1).astype(int))

    def with_gaps(values: np.ndarray | pl.Series, share: float) -> pl.Series:
        return pl.Series(values).scatter(np.flatnonzero(rng.random(n) < share), None)

    money = {"spend": 900, "basket": 60, "balance": 2500, "refunds": 25, "credit_limit": 5000}
    counts = {"orders": 9, "visits": 40, "emails_opened": 12, "support_calls": 1}
    return pl.DataFrame(
        {
            "customer_id": "C" + pl.Series(1_000_000 + rng.permutation(n)).cast(pl.String),
            "last_order": np.datetime64("2025-12-31") - (60 * np.exp(0.7 * trait())).astype("timedelta64[D]"),
            "channel": with_gaps(category("app", "web", "store", "phone"), 0.01),
            "plan": category("Basic", "Plus", "Premium"),
            "region": pl.Series(["North", "South", "East", "West", "Central"]).gather(rng.integers(5, size=n)),
            "age": with_gaps(np.clip(44 + 12 * trait(), 18, 95).astype(int), 0.03),
            "income": with_gaps((48_000 * np.exp(0.4 * trait())).astype(int), 0.05),
            "tenure_days": (700 * np.exp(0.6 * trait())).astype(int),
            **{name: (usual * np.exp(trait())).round(2) for name, usual in money.items()},
            **{name: rng.poisson(usual * np.exp(0.7 * trait())) for name, usual in counts.items()},
            "discount_share": (1 / (1 + np.exp(1.5 - trait()))).round(3),
            "session_minutes": (8 * np.exp(0.5 * trait())).round(1),
            "satisfaction": with_gaps(np.clip(7 + 1.2 * trait(), 1, 10).round(1), 0.1),
        }
    )


def readings(rng: np.random.Generator, n: int) -> pl.DataFrame:
    values = rng.uniform(3, 7, (GROUPS, 20))[rng.integers(GROUPS, size=n)] + rng.normal(size=(n, 20))
    return pl.DataFrame(values.round(1), [f"sensor_{number}" for number in range(1, 21)], orient="row")
