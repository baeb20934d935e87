"""Draw the `passes` suite from a results file: `python -m benchmarks.chart RESULTS.json CHART.png`."""

import argparse
import json
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.inputs import LARGE, REAL, UNSEEN, clusters
from benchmarks.libraries import OURS
from benchmarks.measure import Record

COLUMNS = 2


def draw(results: dict[str, dict[str, Record]]) -> Figure:
    """A panel for each workload, on a linear scale of its own, with the fastest library on top."""
    cases = [case for case in (*REAL, UNSEEN, *LARGE) if results.get(case)]
    rows = -(-len(cases) // COLUMNS)
    figure = Figure(figsize=(10, 0.4 + 1.8 * rows), layout="constrained")
    figure.suptitle("Seconds for 20 passes and final labels (shorter is better)")
    for position, case in enumerate(cases, start=1):
        entries = dict(sorted(results[case].items(), key=lambda item: -item[1]["seconds"]))
        axes = figure.add_subplot(rows, COLUMNS, position)
        colors = ["#0072b2" if entry == OURS else "#b8b8b8" for entry in entries]
        bars = axes.barh(list(entries), [record["seconds"] for record in entries.values()], color=colors)
        axes.bar_label(bars, fmt="%.3g", padding=3)
        shape = next(iter(entries.values()))
        axes.set_title(f"{case}: {shape['rows']:,} x {shape['columns']}, k = {clusters(case)}", loc="left", size=10)
        axes.margins(x=0.18)
        axes.set_xticks([])
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chart", description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("chart", type=Path)
    parser.add_argument("--variant", type=int, default=0)
    arguments = parser.parse_args()
    results = json.loads(arguments.results.read_text()).get(f"variant {arguments.variant}", {})
    if "passes" not in results:
        parser.error(f"{arguments.results} has no results of `passes` for variant {arguments.variant}")
    draw(results["passes"]).savefig(arguments.chart, dpi=120)


if __name__ == "__main__":
    main()
