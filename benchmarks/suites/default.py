"""Each library's default fit, seeding included."""

from benchmarks import jobs, report
from benchmarks.inputs import ALL, LARGE, REAL, UNSEEN
from benchmarks.libraries import INTELEX, OURS, SKLEARN
from benchmarks.run import Run

EMBEDDINGS = (*REAL, UNSEEN)
CASES = (*EMBEDDINGS, *ALL)


def main(run: Run) -> None:
    for case in run.cases:
        for library in (OURS, SKLEARN, INTELEX):
            run.measure(case, library, jobs.fit, random_state=run.variant)
    report.comparison(run)
    speedups = run.ratios(SKLEARN, OURS)
    report.target_on_mean("Speed-up over scikit-learn", speedups, LARGE, 20)
    report.target_on_each("Speed-up over scikit-learn", speedups, LARGE, "at least", 1.5)
    report.target_on_mean("Real embeddings: speed-up over scikit-learn", speedups, EMBEDDINGS, 20)
    inertias = run.ratios(OURS, SKLEARN, "inertia")
    report.target_on_each("Inertia over scikit-learn's", inertias, (*EMBEDDINGS, *LARGE), "at most", 1)
