"""The `centroidal` command. Commands import the library when they run, so that --help is quick."""

import atexit
import gc
import io
import re
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from centroidal import __version__
from centroidal.cli.commands.choose_k import choose_k
from centroidal.cli.commands.compare import compare
from centroidal.cli.commands.compile import compile
from centroidal.cli.commands.edit import edit
from centroidal.cli.commands.evaluate import evaluate
from centroidal.cli.commands.export import export
from centroidal.cli.commands.fit import demo, fit
from centroidal.cli.commands.image import group, quantize, segment
from centroidal.cli.commands.moves import moves
from centroidal.cli.commands.predict import predict
from centroidal.cli.running import as_command
from centroidal.wording import on_command_line


class _Commands(TyperGroup):
    """An error of usage quotes the argument at fault, which may be a URL with a password."""

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except Exception as error:
            if isinstance(message := getattr(error, "message", None), str):
                error.message = re.sub(r"(?s)://.*@|(?<=password=)[^\s')]+", "...", message)  # type: ignore[attr-defined]
            raise


app = typer.Typer(cls=_Commands, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (fit, predict, edit, moves, choose_k, compare, evaluate, export, quantize, demo, compile):
    app.command()(as_command(command))
image = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Find regions in a picture, or group pictures.")
image.command()(as_command(segment))
image.command()(as_command(group))
app.add_typer(image, name="image")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"centroidal {__version__}")
        raise typer.Exit


@app.callback()
def _overview(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Find clusters in a table with k-means. To see it work, run: centroidal demo"""
    context.with_resource(on_command_line())


def main() -> None:
    # Imports make a great many objects and no garbage. Searching them, also at the exit, takes a fifth of a short run.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # A name that the terminal's encoding lacks must not fail a finished fit.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # On Windows, Typer would expand a quoted glob, which names one table here, into many arguments.
    app(prog_name="centroidal", windows_expand_args=False)
