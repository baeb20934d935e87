"""centroidal fit and centroidal predict, for a sparse matrix"""

from pathlib import Path
from typing import Any

import typer

from centroidal.cli.display import say, say_json, show_by_cluster, size_columns
from centroidal.cli.groups import refuse_others
from centroidal.cli.methods import Method
from centroidal.cli.options import cluster_count
from centroidal.cli.terminal import working
from centroidal.targets import write_summary
from centroidal.wording import counted

_SHARED = ("file", "threads", "out", "force", "as_json")


def applies(file: Path) -> bool:
    return file.suffix.lower() == ".npz"


def fit(context: typer.Context, file: Path, method: Method) -> None:
    given = context.params
    with working(given["threads"]):
        refuse_others(context, "a sparse matrix", *_SHARED, "k", "effort", "seed", *Method._fields)
        from centroidal.tables.io.writing import write_blocks
        from centroidal.workflows.outputs import ResultFolder
        from centroidal.workflows.sparse import fit_sparse, numbered_rows
        from centroidal.workflows.table.options import FitOptions

        fitting = FitOptions.of(
            cluster_count(given["k"]),
            given["effort"],
            given["seed"],
            given["threads"],
            method.method,
            method.settings(),
        )
        folder = ResultFolder.choose(given["out"] and Path(given["out"]), file, given["force"])
        model, summary = fit_sparse(file, fitting)
        with folder.drafts() as drafts:
            write_blocks(drafts / "clusters.csv", [numbered_rows(model.labels_)])
            write_summary(drafts, summary)
            model.save(drafts / "model.json")
    _show(
        summary,
        given["as_json"],
        summary["method"]["rule"],
        f"Wrote clusters.csv, summary.json, model.json in {folder.path}.",
    )


def predict(context: typer.Context, model: Path, file: Path, out: Path) -> None:
    given = context.params
    with working(given["threads"]):
        refuse_others(context, "a sparse matrix", *_SHARED, "model")
        from centroidal.tables.io.writing import write_blocks
        from centroidal.workflows.outputs import check_rows_target
        from centroidal.workflows.sparse import numbered_rows, predict_sparse

        check_rows_target(out, [model, file], given["force"])
        labels, summary = predict_sparse(model, file, given["threads"])
        out.parent.mkdir(parents=True, exist_ok=True)
        write_blocks(out, [numbered_rows(labels)])
    _show(summary, given["as_json"], f"Wrote {out}.")


def _show(summary: dict[str, Any], as_json: bool, *last: str) -> None:

    if as_json:
        say_json(summary)
        return
    inertia = f" Inertia {summary['inertia']:,.6g}." if "inertia" in summary else ""
    say(f"{counted(summary['k'], 'cluster')} of {counted(summary['rows'], 'sparse row')}.{inertia}", "")
    show_by_cluster(size_columns(summary["sizes"]))
    say("", *summary["warnings"], *last)
