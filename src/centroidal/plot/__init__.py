"""Figures of a clustering, drawn with Matplotlib.

Each plot draws on `ax` and returns it. Only when `ax` is left out is pyplot imported, to open a new figure.
"""

from centroidal.plot import figures, palette
from centroidal.plot.animation import Animation, animate
from centroidal.plot.curves import elbow, history
from centroidal.plot.heatmap import contingency
from centroidal.plot.scatter import clusters
from centroidal.plot.silhouettes import silhouette

__all__ = ["Animation", "animate", "clusters", "contingency", "elbow", "figures", "history", "palette", "silhouette"]
