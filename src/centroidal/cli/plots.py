"""The --plot option of fit and choose-k. Matplotlib loads only when it is given."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import move
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from centroidal import progress
from centroidal.errors import InputError

if TYPE_CHECKING:
    from centroidal.segments.segmentation import Segmentation
    from centroidal.selection.choice import Choice
    from centroidal.tables.prepared import PreparedTable


def check(path: Path, source: Path, force: bool, coming_folder: Path | None = None) -> None:
    """Refuse a bad place before any long work. It may lie in `coming_folder`, which does not exist yet."""
    from centroidal.plot.figures import check_path
    from centroidal.segments.results import check_target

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


@contextmanager
def map_written(path: Path, prepared: "PreparedTable", segmentation: "Segmentation") -> Iterator[None]:
    """Draw the clusters first, and put the picture in place only if the block succeeds."""
    from centroidal import plot
    from centroidal.plot.figures import write

    progress.report("drawing")
    rows, labels = prepared.rows, segmentation.labels[prepared.has_value]
    features = prepared.preparation.features
    # Only two coordinates are drawn as they are, and so need their units.
    names = [name for feature in features for name in feature.coordinate_names]
    names = names if len(names) <= 2 else prepared.preparation.sources
    with TemporaryDirectory() as folder:
        draft = Path(folder, path.name)
        write(draft, [lambda ax: plot.clusters(rows, labels, segmentation.prepared_centers, names=names, ax=ax)])
        yield
        move(draft, path)
