"""Choosing a palette for a picture's distinct colours, each weighted by its pixels.

Colours are rows of 8-bit RGBA. A clear colour gets an entry of its own, and an opaque one always gets an opaque
entry, so that no background shows through where it did not before.
"""

from typing import Any

import numpy as np

from centroidal.arguments import generator, thread_count
from centroidal.engine.fit import fit_in_memory
from centroidal.engine.init.breathing import SearchBudget, breathing_search, local_optimum
from centroidal.engine.init.coreset import draw_sample
from centroidal.engine.init.seeding import seed_points
from centroidal.engine.lloyd.predict import nearest
from centroidal.errors import InputError
from centroidal.images.spaces import Space, to_oklab
from centroidal.rows.dense import DenseRows

OPAQUE = 255

_CELLS_PER_ENTRY = 48
_PIXELS_PER_CELL, _AMPLE_CELLS = 160, 8_000  # Beside reading a large picture, a finer grid costs little.
_SEARCH_WORK = 4  # times that of reaching the first optimum
_FAILURES, _TOLERANCE, _FINAL_PASSES = 4, 3e-3, 4
_KIND_SIZE = np.array([0.2, 0.04, 0.04], np.float32)  # in Oklab: colours in one such box are of a kind
_KINDS_ALONG = 32
_VIVID_CHROMA = 0.1  # Each step of this much from grey adds a grey's weight.


def vivid_weights(colors: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Weights under which a kind of colour counts by the square root of its area, and more if it is saturated."""
    lab = to_oklab(colors[:, :3])
    boxes = np.floor(lab / _KIND_SIZE + _KINDS_ALONG / 2 + 0.5).astype(np.intp)
    kinds = np.ravel_multi_index(tuple(boxes.T), (_KINDS_ALONG,) * 3)
    return counts / np.sqrt(np.bincount(kinds, counts)[kinds]) * (1 + np.hypot(lab[:, 1], lab[:, 2]) / _VIVID_CHROMA)


def choose_palette(
    colors: np.ndarray, weights: np.ndarray, k: int, space: Space, **options: Any
) -> tuple[np.ndarray, np.ndarray]:
    """At most k entries, and the entry of each colour. A clear colour must come first. `options` are for `kmeans`."""
    if len(colors) <= k:
        return colors, np.arange(len(colors))
    if colors[0, 3] == 0:
        if k == 1:
            raise InputError("This picture's transparent pixels take one entry of the palette. Give k of at least 2.")
        palette, entries = choose_palette(colors[1:], weights[1:], k - 1, space, **options)
        palette, entries = np.vstack([colors[:1], palette]), np.append(0, entries + 1)
        faint = colors[:, 3] < OPAQUE
        entries[faint] = nearest(space.points(colors[faint]), space.points(palette), options["n_threads"])
        return palette, entries
    if colors[:, 3].min() < OPAQUE:
        return _with_alpha(colors, weights, k, space, options)

    points = space.points(colors[:, :3])
    rows = points
    if options["effort"] == "quick":
        rows, weights = _in_cells(colors, points, weights, k)
        options = options | {"init": _search_briefly(rows, weights, k, options), "max_iter": _FINAL_PASSES}
    palette = space.colors(fit_in_memory(rows, k, sample_weight=weights, **options).centers)
    entries = nearest(points, space.points(palette), options["n_threads"])
    return np.insert(palette, 3, OPAQUE, axis=1), entries


def _in_cells(colors: np.ndarray, points: np.ndarray, weights: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The means and weights of the cells of the coarsest grid that is still much finer than the palette."""
    wanted = max(_CELLS_PER_ENTRY * k, min(weights.sum() / _PIXELS_PER_CELL, _AMPLE_CELLS))
    channels = colors.T[:3].astype(np.intp, order="C")
    for bits in (4, 5, 6):
        red, green, blue = channels >> 8 - bits
        cells = (red << bits | green) << bits | blue
        masses = np.bincount(cells, weights)
        if len(used := np.flatnonzero(masses)) >= wanted:
            sums = np.column_stack([np.bincount(cells, weights * column)[used] for column in points.T])
            return (sums / masses[used, None]).astype(np.float32), masses[used]
    return points, weights


def _search_briefly(points: np.ndarray, weights: np.ndarray, k: int, options: dict[str, Any]) -> np.ndarray:
    """Centres after a few cycles of the engine's search, which the engine's own "quick" leaves out."""
    rows = DenseRows.checked(points, weights, thread_count(options["n_threads"]))
    rng = generator(options["random_state"])
    sample = draw_sample(rows, rows.distinct(), k, rng)
    start = local_optimum(sample.points, sample.points.at(seed_points(sample, k, "k-means++", rng)), k, _TOLERANCE)
    best = breathing_search(start, SearchBudget(_SEARCH_WORK * start.work, _FAILURES, _TOLERANCE), rng)
    return sample.means(rows, best.labels, k)


def _with_alpha(
    colors: np.ndarray, weights: np.ndarray, k: int, space: Space, options: dict[str, Any]
) -> tuple[np.ndarray, np.ndarray]:
    points, is_opaque = space.points(colors), colors[:, 3] == OPAQUE
    fit = fit_in_memory(points, k, sample_weight=weights, **options)
    palette = space.colors(fit.centers)
    shares = np.bincount(fit.labels, weights * is_opaque) / fit.sizes
    solid = np.flatnonzero((shares > 0) & (shares >= min(0.5, shares.max())))
    palette[solid, 3] = OPAQUE
    entries = nearest(points, space.points(palette), options["n_threads"])
    if len(solid):
        entries[is_opaque] = solid[nearest(points[is_opaque], space.points(palette[solid]), options["n_threads"])]
    return palette, entries
