"""Figures of a clustering, drawn with Matplotlib.

Each plot draws on `ax` and returns it. Only when `ax` is left out is pyplot imported, to open a new figure. Names load
on first use, so that the report, which shares the palette, does not pay for importing Matplotlib.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from centroidal.plot import figures, palette
    from centroidal.plot.animation import Animation, animate
    from centroidal.plot.curves import elbow, history
    from centroidal.plot.heatmap import contingency
    from centroidal.plot.scatter import clusters
    from centroidal.plot.silhouettes import silhouette
    from centroidal.plot.trees import dendrogram

__all__ = [
    "Animation",
    "animate",
    "clusters",
    "contingency",
    "dendrogram",
    "elbow",
    "figures",
    "history",
    "palette",
    "silhouette",
]
_HOMES = {
    "Animation": "animation",
    "animate": "animation",
    "clusters": "scatter",
    "contingency": "heatmap",
    "dendrogram": "trees",
    "elbow": "curves",
    "figures": "figures",
    "history": "curves",
    "palette": "palette",
    "silhouette": "silhouettes",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"centroidal.plot has no {name!r}")
    home = import_module(f"{__name__}.{_HOMES[name]}")
    return home if name in ("figures", "palette") else getattr(home, name)


def __dir__() -> list[str]:
    return __all__
