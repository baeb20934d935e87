"""`BisectingKMeans` at each library's defaults. Inertia is by the labels that the tree gives."""

from benchmarks import variants
from benchmarks.inputs import LARGE
from benchmarks.run import Run

CASES = LARGE


def main(run: Run) -> None:
    variants.compare(run, "BisectingKMeans", speedup=3)
