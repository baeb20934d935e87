"""A saved model, written for another system to apply. `FORMATS` has a row for each."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from centroidal.errors import InputError
from centroidal.estimators.storage import load
from centroidal.files import atomic_write
from centroidal.targets import check_target, fresh_name
from centroidal.wording import option, quoted


class Format(NamedTuple):
    suffix: str
    render: Callable[[Any], bytes]  # of an opened model. It raises `InputError` for one that it cannot express


def _as_onnx(model: Any) -> bytes:
    if not hasattr(model, "to_onnx"):
        raise InputError(
            f"A {type(model).__name__} model cannot be exported to ONNX, whose graph takes rows of numbers as they are"
            " and finds the nearest centre. Export a k-means model from `centroidal fit --bare`, or from its `save`."
        )
    return model.to_onnx().SerializeToString()


FORMATS = {"onnx": Format(".onnx", _as_onnx)}


def export_model(model: Path, to: str, out: Path | None, force: bool) -> dict[str, Any]:
    """Write the model in the format `to`, by default under a fresh name, and return a summary."""
    if to not in FORMATS:
        raise InputError(f"{option('to')} must be {' or '.join(FORMATS)}, not {quoted(to)}.")
    out = out or fresh_name(model.stem, FORMATS[to].suffix)
    check_target(out, [model], force)
    content = FORMATS[to].render(load(model))
    out.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(out) as file:
        file.write(content)
    return {"format": to, "file": str(out), "bytes": len(content)}
