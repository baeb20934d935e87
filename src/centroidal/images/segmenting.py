"""Regions of a picture or raster: k-means on its pixels' colours or bands, and optionally their places.

Pixels are judged one by one, so texture is not seen, and a region need not be connected.
"""

import colorsys
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from centroidal import progress
from centroidal.arguments import amount, entry_count, one_of
from centroidal.engine.fit import fit_in_memory
from centroidal.errors import FewerClustersWarning, InputError
from centroidal.files import StrPath, atomic_write
from centroidal.images.quantizing import palette_image
from centroidal.images.rasters import Raster, open_raster
from centroidal.images.spaces import SPACES, hex_code
from centroidal.images.tiffs import NODATA_TAG
from centroidal.rows.labelled import means_of

NO_DATA = 255  # the label, in 8-bit files, of pixels without data

_GOLDEN_TURN = 0.381966
_TINT = 0.45
_STRETCH = (2, 98)  # the percentiles of the bands that become black and white
_STRETCH_SAMPLE = 100_000


@dataclass(frozen=True, eq=False)
class Regions:
    """The result of `segment`.

    Attributes
    ----------
    labels : array of shape (height, width)
        Each pixel's region, with the largest as 0, or -1 where there is no data.
    centers : array of shape (k, bands)
        Each region's mean in the bands' own units, or its mean red, green and blue.
    sizes : the pixels of each region
    """

    labels: np.ndarray
    centers: np.ndarray
    sizes: np.ndarray
    warnings: tuple[str, ...]
    _raster: Raster = field(repr=False)

    @property
    def palette(self) -> np.ndarray:
        """The RGBA colour that marks each region. Hues that follow each other lie far apart."""
        marks = [
            colorsys.hsv_to_rgb((0.58 + at * _GOLDEN_TURN) % 1, (0.85, 0.55)[at // 8 % 2], (1, 0.65)[at // 5 % 2])
            for at in range(len(self.sizes))
        ]
        return np.rint(255 * np.insert(marks, 3, 1, axis=1)).astype(np.uint8)

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "k": len(self.sizes),
            "width": self.labels.shape[1],
            "height": self.labels.shape[0],
            "bands": self._band_names(),
            "no_data": self.labels.size - int(self.sizes.sum()),
            "sizes": self.sizes.tolist(),
            "centers": self.centers.tolist(),
            "palette": [hex_code(color) for color in self.palette],
            "warnings": list(self.warnings),
        }

    def overlay(self) -> Image.Image:
        """The picture in grey, tinted by region. Pixels without data are clear."""
        overlay = Image.blend(self._grey().convert("RGBA"), self._label_image().convert("RGBA"), _TINT)
        overlay.putalpha(Image.fromarray(self.labels >= 0))
        return overlay

    def save(self, path: StrPath) -> None:
        """Write the label map. In .png and .tif no data is 255, and a .tif keeps a GeoTIFF's place on the earth."""
        suffix = Path(path).suffix.lower()
        if suffix not in (".png", ".tif", ".tiff", ".npy"):
            raise InputError(f"{path} must end in .png, .tif or .npy.")
        with atomic_write(path) as file:
            if suffix == ".npy":
                np.save(file, self.labels)
            elif suffix == ".png":
                self._label_image().save(file, "PNG")
            else:
                from tifffile import imwrite

                tags = [*self._raster.geo_tags, (NODATA_TAG, "s", 0, str(NO_DATA), True)]
                colors = self._entries().T[:3].astype(np.uint16) * 257
                imwrite(file, self.labels.astype(np.uint8), colormap=colors, compression="zlib", extratags=tags)

    def _band_names(self) -> list[str]:
        count = self.centers.shape[1]
        return ["red", "green", "blue"] if self._raster.is_color else [f"band {at + 1}" for at in range(count)]

    def _entries(self) -> np.ndarray:
        entries = np.tile(np.array([0, 0, 0, 255], np.uint8), (NO_DATA + 1, 1))
        entries[: len(self.sizes)], entries[NO_DATA] = self.palette, 0
        return entries

    def _label_image(self) -> Image.Image:
        return palette_image(self.labels.astype(np.uint8), self._entries())

    def _grey(self) -> Image.Image:
        bands, has_data = self._raster[:2]
        if self._raster.is_color:
            return Image.fromarray(bands).convert("L")
        total = np.zeros(int(self.sizes.sum()), np.float32)
        for band in np.moveaxis(bands, 2, 0):
            values = band[has_data].astype(np.float64)
            low, high = np.percentile(values[:: 1 + len(values) // _STRETCH_SAMPLE], _STRETCH)
            total += ((values - low) / (high - low or 1)).clip(0, 1)
        grey = np.zeros(has_data.shape, np.uint8)
        grey[has_data] = total * (255 / bands.shape[2])
        return Image.fromarray(~grey if self._raster.white_is_zero else grey)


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
    effort, random_state, n_threads : as in `kmeans`.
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
