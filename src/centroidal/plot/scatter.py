"""The map of a clustering: rows, centres and Voronoi cells."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy

from centroidal.engine.lloyd.predict import costs, nearest
from centroidal.errors import InputError
from centroidal.plot import palette, style
from centroidal.plot.scene import Scene
from centroidal.plot.subjects import Map, subject_of
from centroidal.plot.thinning import thin_out
from centroidal.plot.view import view_of
from centroidal.rows.checks import as_matrix, check_values
from centroidal.rows.labelled import means_of
from centroidal.wording import counted

_ROWS_DRAWN = 20_000


def clusters(
    X: Any, labels: Any = None, centers: Any = None, *, names: Sequence[Any] | None = None, ax: Axes | None = None
) -> Axes:
    """Draw the rows in the colours of their clusters.

    Parameters
    ----------
    X : array-like of shape (n, d), or a segmentation
        One column is drawn as a histogram of dots, two as they are, and more on their first two principal components.
        A segmentation needs no other argument: its prepared rows are drawn, with its clusters' names as a legend.
    labels : array-like of shape (n,)
        Numbers or text; -1 or a missing value means unlabelled. With `centers`, each is the index of a centre.
    centers : array-like of shape (k, d), optional
        Their Voronoi cells are drawn too where they are true: d is at most 2, and rows have their nearest centre.
    names : sequence of d names, optional
        The names of the columns; by default those of a data frame.
    """
    if not isinstance(found := subject_of(X, "clusters"), Map):
        if labels is None:
            raise InputError("The map needs each row's cluster. Give labels after X, or give a segmentation alone.")
        return _draw_map(Map(X, labels, centers, names), ax)
    if not (labels is None and centers is None and names is None):
        raise InputError("A segmentation has its own labels, centres and names. Give it alone, or with ax=.")
    return _draw_map(found, ax)


def _draw_map(found: Map, ax: Axes | None) -> Axes:
    X, labels, centers, names, cluster_names, is_sample = found
    values, names = checked_rows(X, names)
    centers = None if centers is None else _check_centers(centers, values)
    known, groups = _number_labels(labels, len(values), centers)
    view = view_of(values, names)
    shown = thin_out(view.points, groups + 1, _ROWS_DRAWN)
    points, shown_groups = view.points[shown], groups[shown]
    positions = _middle_points(points, shown_groups) if centers is None else view.place(centers)

    scene = Scene(style.axes(ax), view, positions)
    colors = scene.colors(known, positions)
    scene.rows(points, shown_groups, colors)
    notes = [f"a sample of {len(shown):,} rows" if is_sample else rows_note(len(shown), len(values))]
    if centers is not None:
        scene.centers(positions)
        notes.append("crosses: centres")
        if len(centers) > 1 and _are_nearest(values[shown], shown_groups, centers) and scene.cells(centers, colors):
            notes.append("cells: nearest centre")
    if unlabelled := int((groups < 0).sum()):
        notes.append(f"grey: {unlabelled:,} unlabelled")
    scene.names(positions, known)
    n_columns = view.n_columns if names is None else len(set(names))  # A category's coordinates share its name.
    subject = style.literal(names[0], 30) if names is not None and n_columns == 1 else counted(n_columns, "column")
    projection = f", PCA view of {subject}" if view.n_columns > 2 else ""
    style.heading(scene.ax, counted(len(known), "cluster") + projection, "; ".join(notes))
    if cluster_names and len(known) <= len(palette.COLORS):
        _add_legend(scene.ax, [f"{at}: {style.literal(cluster_names[at], 70)}" for at in known], colors)
    return scene.ax


def _add_legend(ax: Axes, texts: list[str], colors: np.ndarray) -> None:
    """Below the axis' label, where it hides no row."""
    dots = [Line2D([], [], marker="o", linestyle="", color=color) for color in colors[: len(texts)]]
    below = offset_copy(ax.transAxes, ax.get_figure(root=True), y=-46, units="points")
    across = max(1, 70 // (6 + max(map(len, texts))))
    look: dict[str, Any] = {"frameon": False, "fontsize": 9, "handletextpad": 0, "borderaxespad": 0, "ncols": across}
    ax.legend(dots, texts, loc="upper left", bbox_to_anchor=(0, 0), bbox_transform=below, **look)


def checked_rows(X: Any, names: Sequence[Any] | None) -> tuple[np.ndarray, Sequence[Any] | None]:
    values, columns = as_matrix(X), getattr(X, "columns", None)
    check_values(values, columns=columns)
    names = columns if names is None else names
    return values, None if names is None else list(names)


def rows_note(shown: int, total: int) -> str:
    return counted(total, "row") if shown == total else f"{shown:,} of {total:,} rows"


def _check_centers(centers: Any, values: np.ndarray) -> np.ndarray:
    matrix = as_matrix(centers, "centers")
    check_values(matrix, "centers")
    if matrix.shape[1] != values.shape[1]:
        raise InputError(f"X has {values.shape[1]} columns and centers has {matrix.shape[1]}. Give both the same ones.")
    return matrix


def _number_labels(labels: Any, n: int, centers: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """The clusters' labels, and each row's place among them, or -1."""
    labels = np.asarray(labels)
    if labels.shape != (n,):
        raise InputError(f"labels has shape {labels.shape}. Give one label for each of the {n} rows.")
    if labels.dtype.kind == "O":
        labels = np.array([-1 if _is_missing(label) else label for label in labels])
    if labels.dtype.kind == "f":
        labels = np.where(np.isnan(labels), -1, labels)
    if labels.dtype.kind == "f" and (np.abs(labels) < 2**53).all() and (labels == labels.round()).all():
        labels = labels.astype(np.int64)
    if centers is not None:
        if labels.dtype.kind not in "iu" or labels.min() < -1 or labels.max() >= len(centers):
            raise InputError(f"With {len(centers)} centres, give labels from 0 to {len(centers) - 1}, or -1 for none.")
        return np.arange(len(centers)), labels.astype(np.intp)
    labels = labels.astype(str) if labels.dtype.kind == "O" else labels
    is_labelled = labels != ("-1" if labels.dtype.kind == "U" else -1)
    groups = np.full(n, -1)
    known, groups[is_labelled] = np.unique(labels[is_labelled], return_inverse=True)
    return known, groups


def _is_missing(label: Any) -> bool:
    return not isinstance(label, str) and str(label) in ("None", "nan", "<NA>")


def _middle_points(points: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each cluster's point nearest its mean. The mean itself may lie in another cluster, as that of a ring does."""
    points, groups = points[groups >= 0], groups[groups >= 0]
    sizes = np.bincount(groups)
    means = means_of(points, groups)
    order = np.lexsort((np.hypot(*(points - means[groups]).T), groups))
    return points[order[sizes.cumsum() - sizes]]


def _are_nearest(values: np.ndarray, groups: np.ndarray, centers: np.ndarray) -> bool:
    """Whether these rows, of one or two columns, lie in the cells of their own centres."""
    values, groups = values[groups >= 0], groups[groups >= 0]
    if values.shape[1] > 2 or not len(values):
        return False
    least = costs(values, centers, nearest(values, centers))
    return bool((costs(values, centers, groups) <= least * (1 + 1e-5)).all())
