"""The day from which a later file's dates are measured: the later of the fit's and the file's last day.

A customer who has not come back since the fit has lapsed further, and only a reference that moves on can show that.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date

import numpy as np

from centroidal.tables.drift.baseline import Baseline, Tally
from centroidal.tables.features.numeric import NumberFeature, latest_day
from centroidal.tables.features.preparation import Preparation, Values
from centroidal.tables.parsing import hints
from centroidal.tables.parsing.floats import as_floats, day_of, written_day
from centroidal.wording import quoted

_LATE_SHARE = 0.1  # of a column's dates may pass the reference without a remark
SAMPLING_ERROR = 0.02


def dated(
    preparation: Preparation, values: Values, as_of: date | str | None, cut_off: Mapping[str, Baseline]
) -> Preparation:
    """The preparation for these values. All its references move alike.

    `cut_off` has the baselines of a fit that was given its day, which its own dates may have passed.
    """
    references, stored = references_of(preparation), reference_day(preparation)
    if stored is None or as_of == "fit":
        return preparation
    if as_of is None or as_of == "latest":
        day = stored
        for name in telling_time(references):
            days = np.sort(as_floats(values[name].drop_nulls()))
            had_passed = cut_off[name].zero_share if as_of is None and name in cut_off else 0
            if len(days) and (not had_passed or (days >= references[name]).mean() > had_passed + SAMPLING_ERROR):
                day = max(day, latest_day(days))
    else:
        day = day_of(as_of)
    features = [
        replace(feature, reference=references[feature.name] + day - stored)
        if isinstance(feature, NumberFeature) and feature.name in references and day != stored
        else feature
        for feature in preparation.features
    ]
    return replace(preparation, features=features)


def reference_day(preparation: Preparation) -> float | None:
    references = references_of(preparation)
    return max((references[name] for name in telling_time(references) or references), default=None)


def late_notes(preparation: Preparation, tallies: Mapping[str, Tally]) -> Iterator[str]:
    for name, reference in references_of(preparation).items():
        days = tallies[name].sample
        if len(days) and (share := (days > reference).mean()) > _LATE_SHARE:
            yield (
                f"In {quoted(name)}, {share:.0%} of the dates are after its reference, {written_day(reference)}, and"
                " count as that day."
            )


def references_of(preparation: Preparation) -> dict[str, float]:
    numbers = (feature for feature in preparation.features if isinstance(feature, NumberFeature))
    return {feature.name: feature.reference for feature in numbers if feature.reference is not None}


def telling_time(names: Mapping[str, float]) -> list[str]:
    """The columns whose last day says when a file was made. Births do not, and due dates only for want of others."""
    events = [name for name in names if not hints.suggests(name, hints.BIRTH)]
    return [name for name in events if not hints.suggests(name, hints.FUTURE)] or events
