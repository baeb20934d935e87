"""The --plot option of fit, choose-k and compare. Matplotlib loads only when it is given."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from functools import partial
from pathlib import Path
from tempfile import gettempdir
from typing import TYPE_CHECKING

from centroidal import progress
from centroidal.errors import InputError
from centroidal.files import atomic_write
from centroidal.targets import along_with_results
from centroidal.working_folders import working_folder

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from centroidal.selection.choice import Choice
    from centroidal.workflows.table.compare import Comparison
    from centroidal.workflows.table.labels import Shown
    from centroidal.workflows.table.result import Segmentation


def check(path: Path, source: Path, force: bool, coming_folder: Path | None = None) -> None:
    """Refuse a bad place before any long work. It may lie in `coming_folder`, which does not exist yet."""
    from centroidal.plot.figures import check_path
    from centroidal.workflows.outputs import check_target

    is_coming = (
        coming_folder is not None and not path.parent.exists() and path.parent.resolve() == coming_folder.resolve()
    )
    check_path(path.name if is_coming else path)
    try:
        check_target(path, [source], force)
    except InputError as error:
        raise InputError(str(error).removesuffix("-o.") + "--plot.") from None


def write_elbow(path: Path, choice: "Choice") -> None:
    from centroidal import plot
    from centroidal.plot.figures import write

    progress.report("drawing")
    write(path, [lambda ax: plot.elbow(choice, ax=ax)])


def write_comparison(path: Path, found: "Comparison") -> None:
    from centroidal import plot
    from centroidal.plot.figures import write

    def draw(method: str, ax: "Axes") -> None:
        plot.clusters(found.rows, found.labels[method], names=found.names, ax=ax)
        ax.set_title(f"{method}: {ax.get_title('left')}", loc="left", fontsize=12, pad=20)

    progress.report("drawing")
    across = 2 if len(found.labels) == 4 else 3 if len(found.labels) < 7 else 4
    write(path, [partial(draw, method) for method in found.labels], dpi=100, across=across)


@contextmanager
def map_written(path: Path, shown: "Shown", segmentation: "Segmentation") -> Iterator[None]:
    """Draw the clusters first, and put the picture in place together with the results that the block writes."""
    from centroidal import plot
    from centroidal.plot.figures import Drawing, write
    from centroidal.workflows.methods.fitted import Estimated

    progress.report("drawing")
    prepared, rows, labels = shown.prepared, shown.prepared.rows, shown.labels
    features = prepared.preparation.features
    # Only two coordinates are drawn as they are, and so need their units.
    names = [name for feature in features for name in feature.coordinate_names]
    names = names if len(names) <= 2 else prepared.preparation.sources
    clusters, method = segmentation.model.clusters, segmentation.summary["method"]["name"]
    # The middle of a ring is not in it.
    centers = None if method in ("dbscan", "hdbscan", "hierarchical") else clusters.centers
    drawings: list[Drawing] = [lambda ax: plot.clusters(rows, labels, centers, names=names, ax=ax)]
    if method == "hierarchical" and isinstance(clusters, Estimated):
        tree = copy(clusters.estimator)
        tree.leaf_labels_ = clusters.order.argsort()[tree.leaf_labels_]
        drawings.append(lambda ax: plot.dendrogram(tree, ax))
    with working_folder(Path(gettempdir())) as folder:
        write(folder / path.name, drawings)
        picture = (folder / path.name).read_bytes()

    def put_in_place() -> None:
        with atomic_write(path) as file:
            file.write(picture)

    with along_with_results(put_in_place):
        yield
