"""centroidal compare"""

from typing import Annotated

import typer

from centroidal.cli import options, plots
from centroidal.cli.display import say, say_json
from centroidal.cli.groups import Preparing, Reading
from centroidal.cli.summaries import show_comparison
from centroidal.cli.terminal import working


def compare(
    file: options.TableFile,
    *,
    k: Annotated[
        str, typer.Option("-k", metavar="N|auto", help="Number of clusters, for the methods that take one.")
    ] = "auto",
    methods: Annotated[
        str | None, typer.Option(metavar="A,B", help="Methods to set beside k-means. Default: seven of them.")
    ] = None,
    preparing: Preparing,
    weight: options.Weight = None,
    truth: Annotated[str | None, typer.Option(metavar="COLUMN", help="Known classes to score each method by.")] = None,
    seed: options.Seed = 0,
    threads: options.Threads = None,
    plot: options.Plot = None,
    force: options.Force = False,
    as_json: options.AsJson = False,
    reading: Reading,
) -> None:
    """Try the clustering methods side by side, and say which suits the table.

    A large table is sampled. Nothing is written but the plot.
    """
    with working(threads):
        from centroidal.workflows.table.compare import compare_table
        from centroidal.workflows.table.options import FitOptions

        fitting = FitOptions(options.cluster_count(k), "auto", seed, threads)
        if plot:
            plots.check(plot, file, force)
        table = reading.open(file)
        names = [name.strip() for name in methods.split(",")] if methods else None
        found = compare_table(table, preparing.for_table(table, weight=weight, truth=truth), fitting, names)
        if plot:
            plots.write_comparison(plot, found)

    if as_json:
        say_json(found.summary)
        return
    show_comparison(found.summary)
    if plot:
        say(f"Drew the methods in {plot}.")
