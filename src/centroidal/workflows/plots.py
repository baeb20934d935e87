"""The pictures that the commands write for --plot. Matplotlib loads only when one is drawn."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import gettempdir
from typing import TYPE_CHECKING, Any

from centroidal import plot, progress
from centroidal.errors import InputError
from centroidal.files import atomic_write
from centroidal.wording import option
from centroidal.workflows.outputs import check_target
from centroidal.workflows.table.labels import Shown
from centroidal.workflows.table.presenting.drawing import map_of, tree_of
from centroidal.workflows.table.result import Segmentation
from centroidal.working_folders import working_folder

if TYPE_CHECKING:
    from centroidal.workflows.table.compare import Comparison
    from centroidal.workflows.table.evaluate import Evaluation


def check(path: Path | None, source: Path, force: bool, coming: Path | None = None) -> None:
    """Refuse a bad place before any long work. It may lie in the folder `coming`, which does not exist yet."""
    if path is not None:
        is_coming = coming is not None and not path.parent.exists() and path.parent.resolve() == coming.resolve()
        plot.figures.check_path(path.name if is_coming else path)
        check_target(path, [source], force, "plot")


def write_elbow(path: Path, choice: Any) -> None:
    progress.report("drawing")
    plot.figures.write(path, [partial(plot.elbow, choice)])


def write_comparison(path: Path, found: "Comparison") -> None:
    def draw(method: str, ax: Any) -> None:
        plot.clusters(found.rows, found.labels[method], names=found.names, ax=ax)
        ax.set_title(f"{method}: {ax.get_title('left')}", loc="left", fontsize=12, pad=20)

    progress.report("drawing")
    across = 2 if len(found.labels) == 4 else 3 if len(found.labels) < 7 else 4
    plot.figures.write(path, [partial(draw, method) for method in found.labels], dpi=100, across=across)


def write_evaluation(path: Path, found: "Evaluation") -> None:
    progress.report("drawing")
    results = {plot.silhouette: found.silhouette, plot.contingency: found.contingency}
    if not (drawings := [partial(draw, result) for draw, result in results.items() if result is not None]):
        raise InputError(
            f"All rows have the same label or each has its own, so there is no silhouette. Leave out {option('plot')}."
        )
    plot.figures.write(path, drawings)


def draw_map(path: Path, shown: Shown, segmentation: Segmentation) -> Callable[[], None]:
    """Draw the clusters, and return the function that puts the picture in place once the results are."""
    progress.report("drawing")
    found = map_of(shown, segmentation.model, segmentation.names)
    drawings: list[Any] = [lambda ax: plot.clusters(found, ax=ax)]
    if (tree := tree_of(segmentation.model)) is not None:
        drawings.append(partial(plot.dendrogram, tree))
    with working_folder(Path(gettempdir())) as folder:
        plot.figures.write(folder / path.name, drawings)
        picture = (folder / path.name).read_bytes()

    def put_in_place() -> None:
        with atomic_write(path) as file:
            file.write(picture)

    return put_in_place
