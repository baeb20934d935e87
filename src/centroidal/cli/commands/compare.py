"""centroidal compare"""

from typing import Annotated

import typer

from centroidal.cli import options
from centroidal.cli.running import Result
from centroidal.cli.summaries import show_comparison


def compare(
    file: options.TableFile,
    *,
    k: Annotated[
        str, typer.Option("-k", metavar="N|auto", help="Number of clusters, for the methods that take one.")
    ] = "auto",
    methods: Annotated[
        str | None, typer.Option(metavar="A,B", help="Methods to set beside k-means. Default: seven of them.")
    ] = None,
    lines: options.Lines,
    preparing: options.Preparing,
    weight: options.Weight = None,
    truth: options.Truth = None,
    seed: options.Seed = 0,
    run: options.Run,
    plot: options.Plot = None,
    reading: options.Reading,
) -> Result:
    """Try the clustering methods side by side, and say which suits the table.

    A large table is sampled. Nothing is written but the plot.
    """
    from centroidal.workflows import plots
    from centroidal.workflows.table.compare import compare_table
    from centroidal.workflows.table.options import FitOptions
    from centroidal.workflows.table.source import open_source

    fitting = FitOptions(options.cluster_count(k), "auto", seed, run.threads)
    plots.check(plot, file, run.force)
    names = [name.strip() for name in methods.split(",")] if methods else None
    with open_source(file, reading.options(), None, per=lines.options(preparing.as_of)) as source:
        found = compare_table(source, preparing.for_table(source.sample, weight=weight, truth=truth), fitting, names)
    if plot:
        plots.write_comparison(plot, found)
    return Result(found.summary, show_comparison, [f"Drew the methods in {plot}."] if plot else [])
