"""How columns become the coordinates that k-means sees, in a form that a saved model can repeat."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.tables.wording import quoted


@dataclass(frozen=True)
class NumberFeature:
    """A column's coordinate is `(value - offset) / scale`, with `fill` as the value of a gap."""

    name: str
    fill: float
    offset: float
    scale: float

    @classmethod
    def learn(cls, name: str, values: pl.Series, standardize: bool) -> Self:
        # Sorted, so that row order cannot change the last bits, on which the seeding depends.
        present = np.sort(values.drop_nulls().cast(pl.Float64).to_numpy())
        with np.errstate(over="ignore", invalid="ignore"):
            mean, deviation = float(present.mean()), float(present.std())
        if not math.isfinite(deviation):
            raise InputError(f"Column {quoted(name)} has values too large to square. Write it in a larger unit.")
        # A constant's computed deviation is rounding error, which must not be blown up to 1.
        varies = deviation > 0 and present.min() < present.max()
        return cls(name, mean, mean, deviation if varies else 1.0) if standardize else cls(name, mean, 0.0, 1.0)

    def to_saved(self) -> dict[str, Any]:
        return {"encoding": "number", **asdict(self)}

    @classmethod
    def from_saved(cls, record: dict[str, Any]) -> Self:
        if record["encoding"] != "number":
            raise InputError(f"column {quoted(record['name'])} is prepared in a way that this release does not know")
        return cls(str(record["name"]), float(record["fill"]), float(record["offset"]), float(record["scale"]))


def coordinates(
    features: list[NumberFeature], values: list[pl.Series], dtype: np.dtype
) -> tuple[np.ndarray, np.ndarray]:
    """The prepared rows that have any value, and a mask of which rows those are."""
    has_value = np.zeros(len(values[0]), dtype=bool)
    for column in values:
        has_value |= column.is_not_null().to_numpy()
    rows = np.empty((int(has_value.sum()), len(features)), dtype)
    kept = pl.Series(has_value)
    # Filling one column at a time across all rows would miss the cache on every write.
    frame = pl.DataFrame({str(at): column for at, column in enumerate(values)})
    fill, offset, scale = np.array([(feature.fill, feature.offset, feature.scale) for feature in features]).T
    step, done = max(1024, 2**20 // len(features)), 0
    for start in range(0, len(frame), step):
        block = frame.slice(start, step).filter(kept.slice(start, step)).cast(pl.Float64).to_numpy(order="c")
        rows[done : done + len(block)] = (np.where(np.isnan(block), fill, block) - offset) / scale
        done += len(block)
    return rows, has_value


def in_own_units(features: list[NumberFeature], points: np.ndarray, order: Iterable[str]) -> pl.DataFrame:
    """Prepared points as values of the columns, which come in `order` as far as it names them."""
    place = {name: at for at, name in enumerate(order)}
    ordered = sorted(enumerate(features), key=lambda pair: place.get(pair[1].name, len(place)))
    points = points.astype(np.float64)
    return pl.DataFrame({feature.name: points[:, at] * feature.scale + feature.offset for at, feature in ordered})
