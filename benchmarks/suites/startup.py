"""A fresh process that imports a library and makes a default fit of `small`.

"cold" is the very first run, which compiles the kernels. Later runs find them in the cache.
"""

import os
import subprocess
import sys
from tempfile import TemporaryDirectory

from benchmarks import inputs, report
from benchmarks.libraries import OURS, SKLEARN
from benchmarks.measure import Record, timed
from benchmarks.run import Run

CASES = ("small",)
COLD = f"{OURS} cold"
WARM_RUNS, COLD_RUNS = 5, 2
PROGRAMS = {
    OURS: "import centroidal; centroidal.kmeans(X, k)",
    SKLEARN: "from sklearn.cluster import KMeans; KMeans(k, random_state=0).fit(X)",
}


def main(run: Run) -> None:
    run.measure("small", OURS, warm)
    run.measure("small", COLD, cold)
    run.measure("small", SKLEARN, warm)
    rows = [[report.label(entry, record), f"{record['seconds']:.2f}"] for entry, record in run.records["small"].items()]
    report.table(["Library", "Seconds"], rows)
    report.target_on_each("Time over scikit-learn's, warm", run.ratios(OURS, SKLEARN), CASES, "at most", 1)
    report.target_on_each("Time over scikit-learn's, cold", run.ratios(COLD, SKLEARN), CASES, "at most", 8)


def warm(library: str, case: str, variant: int) -> Record:
    return {"seconds": min(launches(library, case, variant, 1 + WARM_RUNS)[1:])}


def cold(library: str, case: str, variant: int) -> Record:
    return {"seconds": min(launches(library, case, variant, 1)[0] for _ in range(COLD_RUNS))}


def launches(library: str, case: str, variant: int, count: int) -> list[float]:
    """The times of `count` processes in turn, which share a cache that starts empty."""
    loading = f"import numpy; X = numpy.load({str(inputs.rows(case, variant))!r}); k = {inputs.clusters(case)}"
    command = [sys.executable, "-c", f"{loading}; {PROGRAMS[library]}"]
    with TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        return [timed(lambda: subprocess.run(command, env=environment, check=True))[0] for _ in range(count)]
