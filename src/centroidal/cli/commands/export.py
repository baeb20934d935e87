"""centroidal export"""

from pathlib import Path
from typing import Annotated

import typer

from centroidal.cli import options
from centroidal.cli.display import say
from centroidal.cli.running import Result


def export(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model.json that fit or save wrote.")],
    *,
    to: Annotated[str, typer.Option(metavar="FORMAT", help="onnx: a graph from rows to labels and distances.")],
    out: Annotated[
        Path | None, typer.Option("-o", "--out", metavar="FILE", help="File to write. Default: a fresh name.")
    ] = None,
    force: options.Force = False,
    as_json: options.AsJson = False,
) -> Result:
    """Write a model for another system to apply."""
    from centroidal.workflows.export import export_model

    return Result(export_model(model, to, out, force), lambda summary: say(f"Wrote {summary['file']}."))
