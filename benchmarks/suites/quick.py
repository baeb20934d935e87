"""`effort="quick"` beside the defaults of FAISS and SuperKMeans, with the labelling of all rows counted."""

from benchmarks import jobs, report
from benchmarks.libraries import FAISS, OURS, SUPERKMEANS
from benchmarks.run import Run

CASES = ("words", "wide", "embeddings")


def main(run: Run) -> None:
    for case in run.cases:
        run.measure(case, OURS, jobs.fit, effort="quick")
        for library in (FAISS, SUPERKMEANS):
            run.measure(case, library, jobs.fit)
    report.comparison(run)
    report.target_on_each("Speed-up over FAISS", run.ratios(FAISS, OURS), CASES, "above", 1)
    report.target_on_each("Inertia over FAISS's", run.ratios(OURS, FAISS, "inertia"), CASES, "below", 1)
