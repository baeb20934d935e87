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


def panels(drawings: Sequence[Drawing], across: int | None = None) -> Figure:
    """A figure with one panel for each of `drawings`, side by side, or in rows of `across`."""
    if not drawings:
        raise InputError("There is nothing to draw. Give at least one function that takes the axes.")
    width, height = PANEL_INCHES
    across = min(across or len(drawings), len(drawings))
    down = -(-len(drawings) // across)
    figure = Figure(figsize=(width * across, height * down), layout="constrained")
    for at, draw in enumerate(drawings, 1):
        draw(figure.add_subplot(down, across, at))
    return figure


def write(path: StrPath, drawings: Sequence[Drawing], *, dpi: int = 150, across: int | None = None) -> None:
    """Write `panels(drawings)` in the format that the suffix of `path` names. A failure leaves `path` as it was."""
    check_path(path)
    figure = panels(drawings, across)
    with atomic_write(path) as file:
        figure.savefig(file, format=Path(path).suffix[1:].lower(), dpi=dpi)
