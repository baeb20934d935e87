"""20 Lloyd passes over all rows from one start, with preparation and final labels counted.

A library stops sooner only if nothing changes. RaBitQKMeans and every SuperKMeans are inexact, and choose their own
start. They and FAISS work in float32 on every workload.
"""

from benchmarks import jobs, report
from benchmarks.inputs import ALL, LARGE, REAL, UNSEEN
from benchmarks.libraries import FAISS, INTELEX, OURS, RABITQ, SKLEARN, SUPERKMEANS
from benchmarks.run import Run

CASES = (*REAL, UNSEEN, *ALL)
EXACT = (SKLEARN, INTELEX, FAISS)
WIDE = (*REAL, UNSEEN, "words", "embeddings", "wide")


def main(run: Run) -> None:
    for case in run.cases:
        for library in (OURS, *EXACT, SUPERKMEANS):
            run.measure(case, library, jobs.passes)
        if case in WIDE:
            run.measure(case, RABITQ, jobs.passes)
            run.measure(case, f"{FAISS} SuperKmeans", jobs.passes, pruned=True)
            # Its "rabitq" refuses the width of `wide`, and its "lvq4" took 80 times as long as RaBitQKMeans on `gpt2`.
            for quantizer in ("sq8",) if case == "wide" else ("sq8", "rabitq"):
                run.measure(case, f"{SUPERKMEANS} {quantizer}", jobs.passes, quantizer=quantizer)
    report.comparison(run)

    over_fastest, over_exact = run.speedups(), run.speedups(EXACT)
    report.target_on_mean("Real embeddings: speed-up over the fastest peer", over_fastest, REAL, 2)
    report.target_on_each("Real embeddings: speed-up over the fastest peer", over_fastest, REAL, "at least", 1.3)
    report.target_on_each("An unseen model: speed-up over the fastest peer", over_fastest, [UNSEEN], "at least", 2)
    report.target_on_mean("Real embeddings: speed-up over the fastest exact peer", over_exact, REAL, 10)
    report.target_on_mean("Speed-up over the fastest peer (5 will do with AVX2)", over_fastest, LARGE, 8)
    report.target_on_each("Speed-up over the fastest peer", over_fastest, LARGE, "at least", 3)
    report.target_on_mean("Speed-up over the fastest exact peer", over_exact, LARGE, 10)
    report.target_on_each("Speed-up over the fastest peer", over_fastest, ["small"], "at least", 1)
