"""Regions of a picture or raster: k-means on its pixels' colours or bands, and optionally their places.

Pixels are judged one by one, so texture is not seen, and a region need not be connected.
"""

import warnings
from typing import Any

import numpy as np

from centroidal import progress
from centroidal.arguments import one_of
from centroidal.engine.fit import fit_in_memory
from centroidal.errors import FewerClustersWarning
from centroidal.images.options import amount, entry_count
from centroidal.images.rasters import open_raster
from centroidal.images.regions import NO_DATA, Regions
from centroidal.images.spaces import SPACES
from centroidal.rows.labelled import means_of


def segment(
    picture: Any,
    k: int,
    *,
    position: float = 0.0,
    space: str = "oklab",
    scale: str = "standard",
    nodata: float | None = None,
    band_axis: int | None = None,
    effort: str = "auto",
    random_state: Any = 0,
    n_threads: int | None = None,
) -> Regions:
    """Part the pixels into `k` regions.

    Parameters
    ----------
    picture : path, Pillow image, or array of shape (height, width) or (height, width, bands)
        A path may also be a multi-band TIFF or a .npy file. An array of three uint8 bands is a colour picture.
    k : int
        From 1 to 255.
    position : float
        How much a pixel's place counts. At 1 the places spread as widely as the colours, and regions are compact.
    space : {"oklab", "rgb"}
        Where colours are compared.
    scale : {"standard", "none"}
        Whether bands other than colours are each divided by their standard deviation.
    nodata : float, optional
        The value that marks a pixel without data, in any band or, for uint8, in all. By default a GeoTIFF's own.
        Pixels that are transparent, masked or not finite are always left out.
    band_axis : int, optional
        The axis of an array that holds the bands. By default the last, if that is the shortest.
    effort, random_state, n_threads : as in `fit_in_memory`.
    """
    k, position = entry_count(k, NO_DATA, "a label map"), amount("position", position)
    one_of("space", space, list(SPACES))
    one_of("scale", scale, ("standard", "none"))
    progress.report("reading")
    raster = open_raster(picture, nodata, band_axis)
    values = raster.bands[raster.has_data]
    rows = SPACES[space].points(values) if raster.is_color else _scale_bands(values, scale)
    if position:
        rows = _with_places(rows, raster.has_data, position)
    with warnings.catch_warnings(action="ignore", category=FewerClustersWarning):  # The result says it.
        fit = fit_in_memory(rows, min(k, len(rows)), effort=effort, random_state=random_state, n_threads=n_threads)
    del rows

    labels = np.full(raster.has_data.shape, -1, np.int16)
    labels[raster.has_data] = fit.labels
    centers = means_of(values, fit.labels)
    notes = list(raster.notes)
    if len(centers) < k:
        notes.append(f"The pixels have only {len(centers)} distinct values, so there are no more regions than that.")
    return Regions(labels, centers, fit.sizes, tuple(notes), raster)


def _scale_bands(values: np.ndarray, scale: str) -> np.ndarray:
    rows = np.empty(values.shape, np.float32)
    for band, column in zip(values.T, rows.T, strict=True):
        centered = band - band.mean(dtype=np.float64)
        column[:] = centered / (centered.std() or 1) if scale == "standard" else centered
    return rows


def _with_places(rows: np.ndarray, has_data: np.ndarray, position: float) -> np.ndarray:
    places = np.argwhere(has_data).astype(np.float32)
    spreads = [sum(float(column.var(dtype=np.float64)) for column in part.T) or 1 for part in (rows, places)]
    places *= position * (spreads[0] / spreads[1]) ** 0.5
    return np.hstack([rows, places])
