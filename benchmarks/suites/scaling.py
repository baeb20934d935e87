"""How the time of 20 passes changes with threads and rows, and how near the plain kernel comes to BLAS.

`noise` is 200,000 uniform rows of 64 columns with k = 256, where bounds prune nothing. One thread and two take turns in
one process, because a machine's speed can drift between two processes by more than the target allows.
"""

from functools import partial

import numpy as np

from benchmarks import inputs, jobs, libraries, report
from benchmarks.libraries import OURS
from benchmarks.measure import Record, best_run, timed
from benchmarks.run import Run

CASES = (*inputs.LARGE, "noise")
THREADED = ("words", "embeddings")
BOUND_BY_ARITHMETIC = ("words", "embeddings", "wide", "noise")
THREADS, TENTH, PLAIN = (f"{OURS} {mode}" for mode in ("2 threads", "tenth of the rows", "lloyd"))
TURNS = 7
BLAS_SIDE = 3072


def main(run: Run) -> None:
    for case in run.cases:
        run.measure(case, OURS, jobs.passes)
        if case in inputs.LARGE:
            run.measure(case, TENTH, jobs.passes, fraction=0.1)
        if case in THREADED:
            run.measure(case, THREADS, two_threads_beside_one)
        if case in BOUND_BY_ARITHMETIC:
            run.measure(case, PLAIN, plain_beside_blas)
    rows = [
        [case, report.label(entry, record), f"{record['seconds']:.4g}", record["n_iter"]]
        for case, entries in run.records.items()
        for entry, record in entries.items()
    ]
    report.table(["Workload", "Run", "Seconds", "Passes"], rows)
    plain = {case: entries[PLAIN] for case, entries in run.records.items() if PLAIN in entries}
    rates = [
        [case, f"{record['gflops']:.0f}", f"{record['blas']:.0f}", f"{record['gflops'] / record['blas']:.0%}"]
        for case, record in plain.items()
    ]
    report.table(["Workload", "Plain fit, GFLOP/s", "BLAS on square matrices", "Share"], rates)

    pass_counts = run.ratios(OURS, TENTH, "n_iter")
    growth = {case: ratio / pass_counts[case] for case, ratio in run.ratios(OURS, TENTH).items()}
    gains = {case: entries[THREADS]["gain"] for case, entries in run.records.items() if THREADS in entries}
    report.target_on_each("Speed-up from two threads", gains, THREADED, "at least", 1.7)
    report.target_on_each("Growth of a pass's time with ten times the rows", growth, inputs.LARGE, "at most", 12)
    report.target_on_each("Time of auto over the plain kernel's", run.ratios(OURS, PLAIN), ["noise"], "at most", 1.1)


def two_threads_beside_one(library: str, case: str, variant: int) -> Record:
    X, start = np.load(inputs.rows(case, variant)), np.load(inputs.start(case, variant))
    passes = partial(libraries.adapter(library).passes, X, start, jobs.PASSES)
    n_iter = passes().n_iter  # the warm-up
    times = [[timed(partial(passes, n_threads=count))[0] for count in (1, 2)] for _ in range(TURNS)]
    one, two = np.min(times, axis=0).tolist()
    return {"seconds": two, "gain": one / two, "n_iter": n_iter}


def plain_beside_blas(library: str, case: str, variant: int) -> Record:
    record = jobs.passes(library, case, variant, algorithm="lloyd")
    assignments = record["n_iter"] + (record["n_iter"] == jobs.PASSES)  # A fit that is cut short labels once more.
    operations = 2 * record["rows"] * record["columns"] * inputs.clusters(case) * assignments
    left, right = np.random.default_rng(0).random((2, BLAS_SIDE, BLAS_SIDE), dtype=np.float32)
    blas, _ = best_run(lambda: left @ right)
    return record | {"gflops": operations / record["seconds"] / 1e9, "blas": 2 * BLAS_SIDE**3 / blas["seconds"] / 1e9}
