"""centroidal fit, and centroidal demo, which runs it on the penguins"""

from dataclasses import replace
from functools import partial
from importlib.resources import as_file, files
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import centroidal
from centroidal.cli import options
from centroidal.cli.display import say
from centroidal.cli.running import Result, input_kind
from centroidal.cli.summaries import SHOW_FIT, written_line
from centroidal.methods.registry import DEFAULT_METHOD, METHODS, method_options

_METHODS_HELP = f"{', '.join(METHODS)}. Default: {DEFAULT_METHOD}. To choose, run: centroidal compare FILE"
_DEMO_COLUMNS = "bill_length_mm,bill_depth_mm"


def fit(
    context: typer.Context,
    file: options.TableFile,
    *,
    k: Annotated[
        str | None,
        typer.Option(
            "-k",
            metavar="N|LOW-HIGH|auto",
            help="Number of clusters, or a range such as 3-6. Default: found from the data, or as in --like.",
        ),
    ] = None,
    text: Annotated[
        str | None,
        typer.Option(
            metavar="COLUMN", help="Group by the topic of this column's text. A folder of text files needs none."
        ),
    ] = None,
    lines: options.Lines,
    preparing: options.Preparing,
    describe: options.Describe = None,
    weight: options.Weight = None,
    truth: options.Truth = None,
    label: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="A column that names the rows in the report. Default: their numbers."),
    ] = None,
    like: Annotated[
        Path | None,
        typer.Option(metavar="MODEL", help="Keep an earlier fit's cluster numbers, and compare the two models."),
    ] = None,
    insist: options.Insist = False,
    effort: Annotated[
        Literal["auto", "plain", "quick", "quick-balanced", "thorough"],
        typer.Option(help="How hard to look for the best clustering."),
    ] = "auto",
    seed: options.Seed = 0,
    run: options.Run,
    streaming: options.Streaming,
    resume: options.Resume = False,
    scheduler: options.Scheduler = None,
    out: options.OutFolder = None,
    title: options.Title = None,
    excel: options.Excel = False,
    plot: options.Plot = None,
    bare: Annotated[
        bool, typer.Option("--bare", help="For vectors: only fit, and write centers.npy, labels.npy and model.json.")
    ] = False,
    reading: options.Reading,
    method: Annotated[str | None, typer.Option(metavar="NAME", help=_METHODS_HELP)] = None,
    **settings: Any,
) -> Result:
    """Cluster the rows of a table, or vectors.

    Writes the rows with their clusters, a report, a summary and a model into a folder.
    """
    from centroidal.workflows.inputs import Request, fit_file
    from centroidal.workflows.table.options import FitOptions

    kind, old = input_kind(context, file), centroidal.Segmentation.load(like) if like else None
    wanted = None if k is None else options.cluster_counts(k)
    parsed = {name: method_options()[name].parse(typed) for name, typed in settings.items() if typed not in (None, [])}
    fitting = FitOptions.of(wanted, effort, seed, run.threads, method, parsed, old.summary if old else None)
    columns_of = partial(preparing.for_table, describe=describe, weight=weight, truth=truth, label=label)
    shared = file, reading.options(), streaming.resources(run.threads, None, scheduler), text, insist, run.force
    request = Request(*shared, truth=truth, label=label, columns_of=columns_of, old=old, resume=resume, plot=plot)
    request = replace(request, as_of=preparing.as_of, lines=lines._asdict(), title=title, excel=excel)
    outcome = fit_file(kind, request, fitting, out, like)
    last = [written_line(outcome), *([f"Drew the clusters in {plot}."] if plot else [])]
    return Result(outcome.summary, partial(SHOW_FIT[kind.name], outcome=outcome), last)


def demo(
    context: typer.Context, out: options.OutFolder = None, force: options.Force = False, as_json: options.AsJson = False
) -> Result:
    """Cluster the Palmer penguins by the shape of their bills."""
    if not as_json:
        say(
            "Can the shape of its bill tell a penguin's species? 344 birds from Palmer Station, Antarctica.",
            "Data: Kristen Gorman and Palmer Station LTER, published by Horst, Hill and Gorman (CC0).",
            "",
            f"$ centroidal fit penguins.csv --columns {_DEMO_COLUMNS} -k 3 --truth species",
            "",
        )
    with as_file(files("centroidal.cli") / "data" / "penguins.csv") as penguins:
        bills, run = options.Preparing([_DEMO_COLUMNS]), options.Run(force=force)
        usual: dict[str, Any] = {
            "streaming": options.Streaming(),
            "reading": options.Reading(),
            "lines": options.Lines(),
        }
        return fit(context, penguins, k="3", preparing=bills, truth="species", out=out, run=run, **usual)
