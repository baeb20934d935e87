"""What a TIFF's tags say about its samples, which decoders hand over as they are stored."""

import logging
from typing import Any

import numpy as np

NODATA_TAG = 42113  # GDAL's
WHITE_IS_ZERO = 0  # a photometric interpretation

_NEAR_LARGEST = 3.4e38  # Programs round float32's largest number differently when they write it as text.
_ROUNDING = 4 * float(np.finfo(np.float32).eps)

# Our own message covers a damaged file. A program that sets up logging still gets tifffile's.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def declared_nodata(page: Any) -> float | None:
    text = page.tags[NODATA_TAG].value.strip() if NODATA_TAG in page.tags else ""
    return float(text.replace(",", ".")) if text else None


def lacks_data(bands: np.ndarray, nodata: float | None) -> np.ndarray:
    """For each pixel of (height, width, bands), whether it is marked as without data."""
    if bands.dtype.kind != "f":
        if nodata is None:
            return np.zeros(bands.shape[:2], bool)
        # One 8-bit band often reaches 0 or 255 with real data.
        return (np.all if bands.dtype == np.uint8 else np.any)(bands == float(nodata), axis=2)
    marked = ~np.isfinite(bands)
    with np.errstate(over="ignore"):  # A value beyond the bands' type matches nothing.
        if bands.itemsize == 4 or abs(nodata or 0) >= _NEAR_LARGEST:
            marked |= (bands >= _NEAR_LARGEST) | (bands <= -_NEAR_LARGEST)
        if nodata is not None:
            margin = _ROUNDING * abs(nodata)
            marked |= (bands >= nodata - margin) & (bands <= nodata + margin)
    return marked.any(axis=2)


def has_alpha(page: Any) -> bool:
    return bool(page.extrasamples and page.extrasamples[-1])


def samples(series: Any) -> np.ndarray:
    """A tifffile page or series, as (height, width, bands)."""
    values = np.moveaxis(series.asarray(), [series.axes.index(axis) for axis in "YX"], [0, 1])
    return values.reshape(*values.shape[:2], -1)


def white_of(dtype: np.dtype, bits: int) -> int:
    return 1 if dtype.kind == "f" else (1 << bits - (dtype.kind == "i")) - 1


def upright(values: np.ndarray, orientation: int) -> np.ndarray:
    values = values.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else values
    return values[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]
