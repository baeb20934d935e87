"""A saved model, written for another system to apply. `FORMATS` has a row for each."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from centroidal.errors import InputError
from centroidal.estimators.storage import load
from centroidal.files import atomic_write, check_ending
from centroidal.targets import check_target, fresh_name
from centroidal.wording import counted, option, quoted


class Format(NamedTuple):
    suffix: str
    render: Callable[..., bytes]  # of an opened model. It raises `InputError` for one that it cannot express
    options: tuple[str, ...] = ()  # the keywords that it takes


def _as_onnx(model: Any) -> bytes:
    if not hasattr(model, "to_onnx"):
        raise InputError(
            f"A {type(model).__name__} model cannot be exported to ONNX, whose graph takes rows of numbers as they are"
            " and finds the nearest centre. Export a k-means model from its `save`, or from a fit"
            f" with {option('bare', True)}."
        )
    return model.to_onnx().SerializeToString()


def _as_sql(model: Any, table: str | None = None, **options: Any) -> bytes:
    if not hasattr(model, "to_sql"):
        raise InputError(
            f"A {type(model).__name__} model cannot be exported to SQL, as it does not say how to prepare a table's"
            " columns. Export a model.json from centroidal fit on a table."
        )
    if table is None:
        raise InputError(f"Name the table or view that the query is to read, as in {option('table', 'customers')}.")
    return f"{model.to_sql(table, **options)}\n".encode()


FORMATS = {
    "sql": Format(".sql", _as_sql, ("table", "dialect", "as_of", "summed", "insist")),
    "onnx": Format(".onnx", _as_onnx),
}


def export_model(model: Path, to: str, out: Path | None, force: bool, **options: Any) -> dict[str, Any]:
    """Write the model in the format `to`, by default under a fresh name, and return a summary."""
    if to not in FORMATS:
        raise InputError(f"{option('to')} must be {' or '.join(FORMATS)}, not {quoted(to)}.")
    given = {name: value for name, value in options.items() if value not in (None, False)}
    if idle := [name for name in given if name not in FORMATS[to].options]:
        raise InputError(f"{option(idle[0])} does not apply to {option('to', to)}. Leave it out.")
    out = out or fresh_name(model.stem, FORMATS[to].suffix)
    check_target(out, [model], force)
    check_ending(out, to.upper(), [FORMATS[to].suffix])
    content = FORMATS[to].render(opened := load(model), **given)
    out.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(out) as file:
        file.write(content)
    return {
        "format": to,
        "file": str(out),
        "bytes": len(content),
        "warnings": [] if given.get("summed") else _notes(opened),
    }


def _notes(model: Any) -> list[str]:
    if not (recipe := getattr(getattr(model, "model", None), "recipe", None)):
        return []
    period = f" They should cover about {counted(recipe.n_days, 'day')}, as at the fit." if recipe.n_days else ""
    return [f"The query sums up the table's lines by {quoted(recipe.customer)}.{period}"]
