"""What turns a function into a command: its groups of options are spread, and it runs and prints as all others do."""

import inspect
import json
from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import typer

from centroidal.cli.display import say
from centroidal.cli.terminal import working
from centroidal.errors import InputError
from centroidal.methods.registry import method_options, methods_taking
from centroidal.tables.io.addresses import as_path

if TYPE_CHECKING:
    from centroidal.workflows.inputs import InputKind

_OF_EVERY_INPUT = ("file", "model", "k", "ks", "effort", "seed", "threads", "out", "force", "as_json")


class Result(NamedTuple):
    """--json prints `summary`. Otherwise `show` prints it for a person, and the `last` lines follow."""

    summary: dict[str, Any]
    show: Callable[[dict[str, Any]], None]
    last: Sequence[str] = ()


def as_command(function: Callable[..., Result]) -> Callable[..., None]:
    """A named tuple among its arguments stands for an option for each field, and `**settings` for the methods' own."""
    signature = inspect.signature(function)
    groups = {name: own.annotation for name, own in signature.parameters.items() if hasattr(own.annotation, "_fields")}

    def spread(parameter: inspect.Parameter) -> Iterator[inspect.Parameter]:
        if parameter.name in groups:
            yield from inspect.signature(parameter.annotation).parameters.values()
        elif parameter.kind is parameter.VAR_KEYWORD:
            for name, own in method_options().items():
                about = f"For {', '.join(methods_taking(name))}. {own.help}"
                typed: Any = Annotated[own.value.typed | None, typer.Option(metavar=own.value.metavar, help=about)]
                yield inspect.Parameter(name, parameter.KEYWORD_ONLY, default=None, annotation=typed)
        else:
            yield parameter

    @wraps(function)
    def command(**given: Any) -> None:
        as_json = given["as_json"]
        with working(given.get("threads")):
            # Also where no database belongs, so that no message can quote its password.
            given |= {name: as_path(own) for name, own in given.items() if name == "file" or isinstance(own, Path)}
            made = {name: group(*map(given.pop, group._fields)) for name, group in groups.items()}
            summary, show, last = function(**given, **made)
        if as_json:
            print(json.dumps(summary, indent=2))
        else:
            show(summary)
            say(*last)

    parameters = [one.replace(kind=one.KEYWORD_ONLY) for own in signature.parameters.values() for one in spread(own)]
    command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def input_kind(context: typer.Context, file: Path, model: Path | None = None) -> "InputKind":
    """Also refuses the options that do not apply to it."""
    from centroidal.workflows.inputs import kind_of

    sources = {own: context.get_parameter_source(own.name or "") for own in context.command.params}
    typed = {str(own.name): own.opts[-1] for own, source in sources.items() if source and source.name == "COMMANDLINE"}
    kind = kind_of(file, typed.keys(), model)
    for name, flag in typed.items():
        if kind.accepts is not None and name not in (*_OF_EVERY_INPUT, *kind.accepts):
            raise InputError(f"{flag} is for tables, and does not apply to {kind.name}. Leave it out.")
    return kind
