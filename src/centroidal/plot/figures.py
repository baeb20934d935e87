"""Writing plots to a file, with no display and no pyplot."""

from collections.abc import Callable, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from centroidal.errors import InputError
from centroidal.files import StrPath, atomic_write
from centroidal.plot.style import PANEL_INCHES

SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".webp")
Drawing = Callable[[Axes], object]


def check_path(path: StrPath, suffixes: Sequence[str] = SUFFIXES) -> None:
    """Refuse a path that no figure can be written to. Call it before long work."""
    target = Path(path)
    if target.suffix.lower() not in suffixes:
        raise InputError(f"Cannot write a plot to {path}: end its name with {' or '.join(suffixes)}.")
    if target.is_dir():
        raise InputError(f"Cannot write a plot to {path}: it is a folder. Name a file.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write a plot to {path}: there is no folder {target.parent}. Create it first.")


def panels(drawings: Sequence[Drawing]) -> Figure:
    """A figure with one panel for each of `drawings`, side by side."""
    if not drawings:
        raise InputError("There is nothing to draw. Give at least one function that takes the axes.")
    width, height = PANEL_INCHES
    figure = Figure(figsize=(width * len(drawings), height), layout="constrained")
    for draw, ax in zip(drawings, figure.subplots(1, len(drawings), squeeze=False)[0], strict=True):
        draw(ax)
    return figure


def write(path: StrPath, drawings: Sequence[Drawing], *, dpi: int = 150) -> None:
    """Write `panels(drawings)` in the format that the suffix of `path` names. A failure leaves `path` as it was."""
    check_path(path)
    figure = panels(drawings)
    with atomic_write(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:].lower(), dpi=dpi)
