"""Lloyd's algorithm as a moving picture: a frame for each assign step and each update step."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from PIL import Image

from centroidal.engine.lloyd.predict import nearest
from centroidal.engine.result import KMeansResult
from centroidal.errors import InputError
from centroidal.files import StrPath, atomic_write
from centroidal.plot import figures, palette, style
from centroidal.plot.scatter import checked_rows, rows_note
from centroidal.plot.scene import Scene
from centroidal.plot.thinning import thin_out
from centroidal.plot.view import view_of
from centroidal.wording import counted

_ROWS_DRAWN = 6000
_MAX_PASSES = 16
_STEP_MS, _END_MS = 700, 2500


@dataclass(frozen=True)
class Animation:
    """A GIF, and the title of each of its frames. A notebook plays it."""

    gif: bytes = field(repr=False)
    titles: tuple[str, ...]

    def save(self, path: StrPath) -> None:
        figures.check_path(path, [".gif"])
        with atomic_write(path) as file:
            file.write(self.gif)

    def _repr_html_(self) -> str:
        return f'<img alt="The steps of k-means" src="data:image/gif;base64,{b64encode(self.gif).decode()}">'


class _Step(NamedTuple):
    title: str
    assigned_to: np.ndarray | None  # the centres that the rows were last given to
    trail: Sequence[np.ndarray]  # the centres so far


def animate(X: Any, result: KMeansResult, *, names: Sequence[Any] | None = None, dpi: int = 100) -> Animation:
    """Replay `result = kmeans(X, k, record_centers=True)`. `X` and `names` are as in `clusters`.

    The default effort starts its passes near the optimum; `effort="plain"` has more to show.
    """
    if getattr(result, "center_history", None) is None:
        raise InputError("The result has no record of its centres. Fit with kmeans(X, k, record_centers=True).")
    values, names = checked_rows(X, names)
    if values.shape != (len(result.labels), result.centers.shape[1]):
        raise InputError(f"X has shape {values.shape}, unlike the rows that were clustered. Give the X of the fit.")
    view, steps = view_of(values, names), list(_steps(result))
    shown = thin_out(view.points, result.labels, _ROWS_DRAWN)
    figure = Figure(figsize=style.PANEL_INCHES, dpi=dpi, layout="constrained")
    canvas, ax = FigureCanvasAgg(figure), style.axes(figure.subplots())
    scene = Scene(ax, view, view.place(np.vstack(steps[-1].trail)))
    note = f"{rows_note(len(shown), len(values))}; crosses: centres; lines: their paths"

    frames = []
    for step in steps:
        for artist in [*ax.collections, *ax.texts]:
            artist.remove()
        _draw(scene, step, values[shown], view.points[shown])
        style.heading(ax, step.title, note)
        canvas.draw()
        figure.set_layout_engine("none")  # The first frame's layout holds for all, or the picture would jump.
        frames.append(Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB"))
    return Animation(_gif(frames), tuple(step.title for step in steps))


def _steps(result: KMeansResult) -> Iterator[_Step]:
    trail, n_iter = list(result.center_history or ()), result.n_iter
    passes = list(range(1, min(n_iter, _MAX_PASSES // 2) + 1))
    if n_iter > len(passes):  # Later passes change little, so ever more of them are skipped.
        spread = np.geomspace(len(passes) + 1, n_iter, _MAX_PASSES // 2).round().astype(int)
        passes = list(range(1, n_iter + 1)) if n_iter <= _MAX_PASSES else sorted({*passes, *spread.tolist()})
    yield _Step("Start: the first centres", None, trail[:1])
    for count in passes:
        before, inertia = trail[count - 1], style.number(result.history[count - 1])
        yield _Step(f"Pass {count}: assign rows to the nearest centre", before, trail[:count])
        yield _Step(f"Pass {count}: update centres (inertia {inertia})", before, trail[: count + 1])
    ending = f"{'Converged' if result.converged else 'Stopped'} after {counted(n_iter, 'pass', 'passes')}"
    yield _Step(f"{ending} (inertia {style.number(result.inertia)})", result.centers, [*trail, result.centers])


def _draw(scene: Scene, step: _Step, values: np.ndarray, points: np.ndarray) -> None:
    # Dropping an empty cluster renumbers the others, so paths and colours start afresh there.
    trail = [scene.view.place(centers) for centers in step.trail if len(centers) == len(step.trail[-1])]
    colors = scene.colors(np.arange(len(trail[0])), trail[0])
    groups = np.full(len(points), -1)
    if step.assigned_to is not None:
        centers = step.assigned_to if len(step.assigned_to) == len(trail[0]) else step.trail[-1]
        groups = nearest(values, centers)
        scene.cells(centers, colors)
    scene.rows(points, groups, colors)
    paths = LineCollection(list(np.stack(trail, axis=1)), colors=palette.INK, linewidths=1, zorder=3)
    scene.ax.add_collection(paths, autolim=False)
    scene.centers(trail[-1])
    if len(trail[-1]) <= len(palette.COLORS):
        scene.names(trail[-1], np.arange(len(trail[-1])))


def _gif(frames: list[Image.Image]) -> bytes:
    # One table of the palette's tints serves all frames. A table fitted to each would merge the cells' pale colours.
    inks = to_rgba_array([*palette.COLORS, "black"])[:, :3]
    tints = 1 - np.linspace(0.1, 1, 19)[:, None, None] * (1 - inks)
    table = Image.new("P", (1, 1))
    table.putpalette([255, 255, 255, *(255 * tints).round().astype(int).ravel().tolist()])
    first, *rest = (frame.quantize(palette=table, dither=Image.Dither.NONE) for frame in frames)
    gif = BytesIO()
    first.save(gif, "GIF", save_all=True, append_images=rest, duration=[_STEP_MS] * len(rest) + [_END_MS], loop=0)
    return gif.getvalue()
