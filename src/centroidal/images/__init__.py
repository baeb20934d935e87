"""k-means on pictures: fewer colours, regions, visual words and groups of like pictures.

Names load on first use, so that `quantize` does not pay for importing scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from centroidal.images.grouping import Groups as Groups
    from centroidal.images.grouping import group as group
    from centroidal.images.quantized import Quantized as Quantized
    from centroidal.images.quantizing import quantize as quantize
    from centroidal.images.regions import Regions as Regions
    from centroidal.images.segmenting import segment as segment
    from centroidal.images.words import VisualWords as VisualWords

_HOMES = {
    "Groups": "grouping",
    "Quantized": "quantized",
    "Regions": "regions",
    "VisualWords": "words",
    "group": "grouping",
    "quantize": "quantizing",
    "segment": "segmenting",
}
__all__ = [*_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
