"""centroidal evaluate"""

from typing import Annotated, Any, Literal

import typer

from centroidal.cli import options
from centroidal.cli.display import say, show_by_cluster, size_columns
from centroidal.cli.running import Result
from centroidal.cli.summaries import show_preparation, show_truth
from centroidal.wording import counted, quoted

_METRICS = {"cosine": "between rows of length 1"}


def evaluate(
    file: options.TableFile,
    *,
    labels: Annotated[str, typer.Option(metavar="COLUMN", help="The column that holds each row's cluster.")],
    truth: options.Truth = None,
    lines: options.Lines,
    preparing: options.Preparing,
    describe: options.Describe = None,
    weight: options.Weight = None,
    metric: Annotated[
        Literal["euclidean", "manhattan", "cosine", "gower"],
        typer.Option(help="Prepare and measure the rows as fit does with this metric."),
    ] = "euclidean",
    exact: Annotated[bool, typer.Option("--exact", help="An exact silhouette, however long it takes.")] = False,
    seed: options.Seed = 0,
    plot: options.Plot = None,
    run: options.Run,
    reading: options.Reading,
) -> Result:
    """Measure clusters from any source.

    Says how tight and how far apart they are, and how well they agree with known classes.
    """
    from centroidal.workflows import plots
    from centroidal.workflows.table.evaluate import evaluate_table
    from centroidal.workflows.table.source import open_source

    plots.check(plot, file, run.force)
    with open_source(file, reading.options(), None, per=lines.options(preparing.as_of)) as source:
        columns = preparing.for_table(source.sample, describe=describe, weight=weight, truth=truth)
        evaluation = evaluate_table(source, labels, columns, metric, exact or None, seed, run.threads)
    if plot:
        plots.write_evaluation(plot, evaluation)
    return Result(evaluation.summary, _show, [f"Wrote {plot}."] if plot else [])


def _show(summary: dict[str, Any]) -> None:
    from centroidal.explain.views import member_of

    member = member_of(summary)
    say(f"{counted(summary['k'], 'cluster')} of {counted(summary['rows'], member)} in {quoted(summary['labels'])}.")
    # The table's own first column counts from 0, which serves only if the labels do.
    is_from_zero = summary["clusters"] == [str(at) for at in range(summary["k"])]
    names = [] if is_from_zero else [("label", [quoted(name, 40) for name in summary["clusters"]])]
    columns = [*names, *size_columns(summary["sizes"], unit=f"{member}s")]
    if "wss" in summary:
        say("")
        _show_scatter(summary)
        columns += [(part.upper(), [f"{value:.5g}" for value in summary[f"cluster_{part}"]]) for part in ("wss", "bss")]
    if "silhouette" in summary:
        columns.append(("silhouette", [f"{value:z.3f}" for value in summary["cluster_silhouettes"]]))
    say("")
    show_by_cluster(columns)
    if truth := summary.get("truth"):
        show_truth(truth, _measures(truth), names, member)
    show_preparation(summary)


def _show_scatter(summary: dict[str, Any]) -> None:
    if "silhouette" in summary:
        error = summary["silhouette_standard_error"]
        kind = "exact" if summary["silhouette_exact"] else f"estimated from a sample, standard error {error:.2g}"
        metric = _METRICS.get(summary["silhouette_metric"], summary["silhouette_metric"])
        say(f"Silhouette         {summary['silhouette']:z.3f} ({metric}, {kind})")
    if "davies_bouldin" in summary:
        for title, key, better in (
            ("Calinski-Harabasz", "calinski_harabasz", "higher"),
            ("Davies-Bouldin", "davies_bouldin", "lower"),
        ):
            say(f"{title:19}{'infinite' if summary[key] is None else f'{summary[key]:.4g}'} ({better} is better)")
    say(f"Inertia            {summary['inertia']:.5g}")
    say(f"Sums of squares    {summary['wss']:.5g} within + {summary['bss']:.5g} between = {summary['tss']:.5g}")


def _measures(truth: dict[str, Any]) -> tuple[str, ...]:
    return (
        f"Purity {truth['purity']:.3f}, Rand {truth['rand']:.3f}, adjusted Rand {truth['adjusted_rand']:z.3f},"
        f" Jaccard {truth['jaccard']:.3f}.",
        f"Entropy {truth['entropy']:.3f} bits, mutual information {truth['mutual_information']:.3f} nats"
        f" (normalised {truth['normalized_mutual_information']:.3f}).",
        "",
    )
