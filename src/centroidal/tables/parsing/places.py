"""Latitudes and longitudes, and where they lie on the globe."""

import numpy as np
import polars as pl

EARTH_RADIUS = 6371.0  # kilometres
PLACE = pl.Struct({"latitude": pl.Float64, "longitude": pl.Float64})
LIMITS = {"latitude": (-90, 90), "longitude": (-180, 360)}

_DEGREES = (
    r"^(?<degrees>[0-9]{1,3}(?:[.,][0-9]+)?)\s?°?\s?(?:(?<minutes>[0-9]{1,2}(?:\.[0-9]+)?)['\u2032]\s?)?"
    r"(?:(?<seconds>[0-9]{1,2}(?:\.[0-9]+)?)[\x22\u2033]\s?)?(?<side>[SIDES])$"
)


def lettered_degrees(text: pl.Series, axis: str) -> pl.Series:
    """Cells such as 86.4 W or 43°28'12"N as signed degrees."""
    parts = text.str.extract_groups(_DEGREES.replace("SIDES", "NS" if axis == "latitude" else "EW")).struct.unnest()
    degrees, minutes, seconds = (own.str.replace(",", ".").cast(pl.Float64) for own in parts.drop("side"))
    sign = 1 - 2 * parts["side"].is_in(["S", "W"]).cast(pl.Int8)
    return sign * (degrees + minutes.fill_null(0) / 60 + seconds.fill_null(0) / 3600)


def on_globe(latitudes: np.ndarray, longitudes: np.ndarray) -> np.ndarray:
    """Unit vectors, of shape (3, n)."""
    north, east = np.radians(latitudes), np.radians(longitudes)
    return np.array([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])


def degrees_of(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The latitudes and longitudes to which vectors of shape (3, n) point."""
    x, y, z = vectors
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))
