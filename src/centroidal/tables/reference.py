"""The day from which a later file's dates are measured.

The stored reference gives a row the same result in any file, so it stands as long as it can. Once most of a file's
dates have passed it, they would all count as that one day, so it moves on to the file's last day.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date

import numpy as np

from centroidal.tables.preparation import Preparation, Values
from centroidal.tables.quantities import NumberFeature, latest_day
from centroidal.tables.tallies import Tally
from centroidal.tables.values import as_floats, day_of, written_day
from centroidal.wording import quoted

_LATE_SHARE = 0.1  # of a column's dates may pass the reference without a remark


def dated(preparation: Preparation, values: Values, as_of: date | str | None) -> tuple[Preparation, list[str]]:
    """The preparation for these values, and a note if its references have moved. They all move alike."""
    references, why = _references(preparation), ""
    day = None if as_of in (None, "latest") else day_of(as_of or "")
    if not references:
        return preparation, []
    stored = max(references.values())
    if day is None:
        days = {name: np.sort(as_floats(own)) for name in references if len(own := values[name][:].drop_nulls())}
        if as_of is None:
            if not any(_has_passed(own, references[name]) for name, own in days.items()):
                return preparation, []
            why = f", this file's last day, as most have passed the fit's. --as-of {written_day(stored)} keeps that"
        day = max([stored, *map(latest_day, days.values())])
    features = [
        replace(feature, reference=references[feature.name] + day - stored)
        if isinstance(feature, NumberFeature) and feature.name in references
        else feature
        for feature in preparation.features
    ]
    notes = [f"Measured dates from {written_day(day)}{why}."] if day != stored else []
    return replace(preparation, features=features), notes


def late_notes(preparation: Preparation, tallies: Mapping[str, Tally]) -> Iterator[str]:
    for name, reference in _references(preparation).items():
        days = tallies[name].sample
        if len(days) and (share := (days > reference).mean()) > _LATE_SHARE:
            yield (
                f"In {quoted(name)}, {share:.0%} of the dates are after the reference, {written_day(reference)}, and"
                " count as that day. To measure from this file's last day, add --as-of latest."
            )


def _references(preparation: Preparation) -> dict[str, float]:
    numbers = (feature for feature in preparation.features if isinstance(feature, NumberFeature))
    return {feature.name: feature.reference for feature in numbers if feature.reference is not None}


def _has_passed(days: np.ndarray, reference: float) -> bool:
    """More than half, by two standard errors."""
    return bool((days > reference).mean() > 0.5 + 1 / math.sqrt(len(days)))
