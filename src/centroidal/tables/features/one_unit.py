"""Columns in one unit, such as hourly loads, survey items or pixels: on one scale, or as the shape of their row.

Standardising each of them alone would make a pixel that is nearly always dark count as much as one that tells.
"""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from centroidal.tables.features.base import Feature
from centroidal.tables.features.numeric import NumberFeature
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.parsing.numbers import is_whole

_MIN_COLUMNS = 10
_MIN_STEPS = 10  # On a scale as coarse as 0 to 3, a rare score tells more than its size says.
_MIN_SHARE = 2 / 3  # of the numbers, which must fill the very same range


def with_shared_scale(options: ColumnOptions, numbers: Mapping[str, pl.Series]) -> ColumnOptions:
    """The options with a shared scale, if the whole numbers plainly come from one bounded instrument.

    Columns that were each rescaled to run from 0 to 1 share a range and no unit, but are not whole.
    """
    if options.scale != "auto" or len(numbers) < _MIN_COLUMNS or {"shared", "shape"} & {*options.transforms.values()}:
        return options
    whole = (name for name, values in numbers.items() if name not in options.transforms and is_whole(values))
    ranges = {name: (float(numbers[name].min()), float(numbers[name].max())) for name in whole}  # type: ignore[arg-type]
    for (low, high), count in Counter(ranges.values()).most_common(1):
        if high - low >= _MIN_STEPS and count >= max(_MIN_COLUMNS, _MIN_SHARE * len(numbers)):
            within = [name for name, own in ranges.items() if low <= own[0] and own[1] <= high]
            return replace(options, transforms={**options.transforms, **dict.fromkeys(within, "shared")})
    return options


def shared_factors(features: list[Feature]) -> dict[str, float]:
    """What turns each z-score into the column's value over one deviation, the root mean square of all of theirs."""
    scales = {one.name: one.scale for one in features if isinstance(one, NumberFeature) and one.transform == "shared"}
    common = math.hypot(*scales.values()) / math.sqrt(len(scales) or 1)
    return {name: scale / common for name, scale in scales.items()}


def is_shape(feature: Feature) -> bool:
    return isinstance(feature, NumberFeature) and feature.transform == "shape"


def shapes_of(values: np.ndarray) -> np.ndarray:
    """Each row's values, of shape (width, n), as z-scores among themselves. A flat row is 0, and NaN stays."""
    counts = (~np.isnan(values)).sum(axis=0).clip(min=1)
    # Python's sum adds in one order, so a row's last bits do not depend on how many rows come with it.
    offsets = values - np.fmin.reduce(values, axis=0)
    offsets -= sum(np.nan_to_num(offsets)) / counts
    deviations = np.sqrt(sum(np.square(np.nan_to_num(offsets))) / counts)
    return offsets / np.where(deviations > 0, deviations, 1)
