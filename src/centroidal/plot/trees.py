"""The top of a tree of merges. Below it each branch is one tip, so the picture is as legible for any number of rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from centroidal.arguments import whole_number
from centroidal.errors import InputError
from centroidal.methods.linkage import cut_tree
from centroidal.plot import palette, style
from centroidal.plot.subjects import subject_of
from centroidal.wording import counted


def dendrogram(model: Any, ax: Axes | None = None, *, branches: int = 30, names: Sequence[Any] | None = None) -> Axes:
    """Draw the last merges of a fitted `Hierarchical`, or of a segmentation by one, coloured by cluster, with its cut.

    Each of at most `branches` tips shows how many rows it holds. With `names`, one for each row of the fit, a tip of
    a single row shows its name.
    """
    model = subject_of(model, "dendrogram")
    if not hasattr(model, "leaf_labels_"):
        raise InputError("The dendrogram needs a tree of merges. Give it a fitted Hierarchical.")
    tree, n, k = model.tree_, len(model.leaves_), model.n_clusters_
    shown = min(n, whole_number("branches", branches, least=2))
    tips, firsts, tip_of_leaf = np.unique(cut_tree(tree, shown), return_index=True, return_inverse=True)
    texts = [style.number(size) for size in np.bincount(tip_of_leaf, model.leaf_weights_)]
    if names is not None:
        _name_single_rows(texts, names, model, tip_of_leaf)

    colors = palette.colors(range(k))
    color_of = {tip: colors[model.leaf_labels_[leaf]] for tip, leaf in zip(tips, firsts, strict=True)}
    order = [2 * n - 2]
    for merge in reversed(range(n - shown, n - 1)):
        at = order.index(n + merge)
        order[at : at + 1] = tree[merge, :2].astype(int)
    ends = {tip: (float(place), 0.0) for place, tip in enumerate(order)}
    lines, line_colors = [], []
    for merge in range(n - shown, n - 1):
        children, height = tree[merge, :2].astype(int), tree[merge, 2]
        middle = sum(ends[child][0] for child in children) / 2
        for child in children:
            lines.append([ends[child], (ends[child][0], height), (middle, height)])
            line_colors.append(color_of[child] if child < 2 * n - k else palette.MUTED)
        ends[n + merge], color_of[n + merge] = (middle, height), color_of[children[0]]

    ax = style.axes(ax)
    ax.add_collection(LineCollection(lines, colors=line_colors, linewidths=1.4))
    heights = np.append(0.0, tree[:, 2])
    top = 1.05 * heights[-1] or 1.0
    if 1 < k <= shown:
        cut = heights[n - k : n - k + 2].mean() if model.distance_threshold is None else model.distance_threshold
        ax.axhline(cut, color=palette.INK, linestyle="--", linewidth=1)
    labelled = style.spaced(np.arange(shown), 8 * shown / style.size_in_points(ax)[0])
    ax.set_xticks(labelled, [texts[np.searchsorted(tips, order[place])] for place in labelled], rotation=90, size=8)
    ax.set(xlim=(-0.7, shown - 0.3), ylim=(0, top), xlabel="Rows in the branch", ylabel="Height of the merge")
    ax.yaxis.set_major_formatter(style.plain_numbers())
    extent = "The whole tree" if shown == n else f"The top {shown} branches"
    cut_note = "; dashes: the cut" if 1 < k <= shown else "; the cut lies below them" if k > shown else ""
    basis = "" if model.is_exact_ else f" of {n:,} micro-clusters"
    style.heading(ax, f"{counted(k, 'cluster')} by {model.linkage} linkage", extent + basis + cut_note)
    return ax


def _name_single_rows(texts: list[str], names: Sequence[Any], model: Any, tip_of_leaf: np.ndarray) -> None:
    if len(names) != len(getattr(model, "row_leaves_", ())):
        raise InputError("Give one name for each row of the fit. A model opened from a file no longer knows its rows.")
    tips, rows, counts = np.unique(tip_of_leaf[model.row_leaves_], return_index=True, return_counts=True)
    names = list(names)
    for tip, row in zip(tips[counts == 1], rows[counts == 1], strict=True):
        texts[tip] = style.literal(names[row], 16)
