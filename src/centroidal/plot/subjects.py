"""What a plot draws: the result that it was given, or the part of a segmentation that it needs."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Map(NamedTuple):
    """The arguments of `clusters`."""

    rows: Any
    labels: Any
    centers: Any
    names: Sequence[Any] | None
    cluster_names: Sequence[str] = ()
    is_sample: bool = False


def subject_of(given: Any, plot: str) -> Any:
    """A segmentation lies in a higher layer, so it is known by its method."""
    return given._for_plot(plot) if hasattr(given, "_for_plot") else given
