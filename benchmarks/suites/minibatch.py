"""`MiniBatchKMeans` at each library's defaults, with the labelling of all rows counted."""

from benchmarks import variants
from benchmarks.inputs import LARGE
from benchmarks.run import Run

CASES = LARGE


def main(run: Run) -> None:
    variants.compare(run, "MiniBatchKMeans", speedup=2)
