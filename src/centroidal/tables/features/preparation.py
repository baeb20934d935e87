"""How columns become the coordinates that k-means sees.

A preparation is learned once, from a table or a sample of it. After that each row's coordinates depend on that row
alone, so it applies alike to chunks of a file and to next month's file.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, Self

import numpy as np
import polars as pl

from centroidal.arguments import thread_count
from centroidal.errors import InputError
from centroidal.kernels.runtime import threads
from centroidal.tables.cells.frames import ArrayCells
from centroidal.tables.cells.table import Table
from centroidal.tables.features import imputation, one_unit
from centroidal.tables.features.base import Feature, Spelling
from centroidal.tables.features.categorical import CategoryFeature
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.features.roles import ROLES
from centroidal.wording import option, quoted

Values = Mapping[str, pl.Series]

MAX_INDICATORS = 2_000
_MAX_DOUBLES = 1 << 22  # Beyond this many cells, standardised coordinates are float32.
_BLOCK_CELLS, _MIN_BLOCK = 1 << 19, 2048
_MIN_SHAPE = 3  # columns
_BLOCKS_A_ROUND = 16  # whose moments are held at once


@dataclass(frozen=True, eq=False)
class Preparation:
    """A feature for each column that forms the clusters, in the order of their coordinates."""

    features: list[Feature]
    dtype: str = "float64"
    factors: imputation.Factors | None = None  # of the standardised features
    keeps_gaps: bool = False  # missing values as NaN, for a method that measures without them

    @classmethod
    def of(
        cls,
        features: list[Feature],
        values: Values,
        weights: np.ndarray | None,
        options: ColumnOptions,
        keeps_order: bool,
        n_rows: int,
        n_threads: int | None = None,
    ) -> Self:
        """From the features of a table of `n_rows`, of which `values` may be a sample."""
        if not keeps_order:
            # An order that comes from the values keeps the result the same when columns are moved or renamed.
            features.sort(key=lambda feature: (feature.rank, feature.name))
        categories = [feature for feature in features if isinstance(feature, CategoryFeature)]
        if (n_indicators := sum(feature.width for feature in categories)) > MAX_INDICATORS:
            raise InputError(
                f"The columns have {n_indicators:,} categories in all, and the limit is {MAX_INDICATORS:,}. Name fewer"
                f" with {option('columns')}, or move some to {option('describe')}."
            )
        # All categories together may vary as much as all numbers do, and no more.
        numbers = sum(feature.variance for feature in features if not isinstance(feature, CategoryFeature))
        variance = sum(feature.variance for feature in categories)
        damping = round(math.sqrt(numbers / variance), 3) if 0 < numbers < variance else 1.0
        importance = {feature.name: damping for feature in categories} | dict(options.importance)
        for name, factor in one_unit.shared_factors(features).items():
            importance[name] = importance.get(name, 1.0) * factor
        found = cls(
            [replace(one, importance=importance[one.name]) if one.name in importance else one for one in features]
        )
        found = found._with_mean_shape(values, weights)

        is_scaled = not any(feature.treatment.endswith("unscaled") for feature in features)
        is_large = found.width * n_rows > _MAX_DOUBLES and is_scaled
        if is_large or all(getattr(column.dtype, "inner", column.dtype) == pl.Float32 for column in values.values()):
            found = replace(found, dtype="float32")
        if options.gaps != "mean" and 1 < len(found._standardised) <= imputation.MAX_COLUMNS:
            found = replace(found, factors=found._learn_factors(values, weights, thread_count(n_threads)))
        return replace(found, keeps_gaps=options.gaps == "ignore")

    def _with_mean_shape(self, values: Values, weights: np.ndarray | None) -> Self:
        """A missing part of a shape is that of the mean shape."""
        if not self.shaped:
            return self
        if len(self.shaped) < _MIN_SHAPE:
            raise InputError(
                f"A row's shape needs at least {_MIN_SHAPE} columns of numbers, not {len(self.shaped)}. Name more with"
                f" {option('transforms')}, or compare the rows by level."
            )
        sums = np.zeros((2, len(self.shaped)))
        for start, stop in self._blocks(_length(values)):
            shapes = one_unit.shapes_of(
                np.concatenate([one.encode(values[one.name][start:stop]) for one, _ in self.shaped])
            )
            counts = ~np.isnan(shapes) * (1.0 if weights is None else weights[start:stop])
            sums += (np.nan_to_num(shapes) * counts).sum(axis=1), counts.sum(axis=1)
        means = (sums[0] / np.where(sums[1] > 0, sums[1], 1)).round(6).tolist()
        fills = {one.name: {"fill": mean} for (one, _), mean in zip(self.shaped, means, strict=True)}
        return replace(self, features=[replace(one, **fills.get(one.name, {})) for one in self.features])

    @cached_property
    def shaped(self) -> list[tuple[Feature, int]]:
        """The features that make up each row's shape, with their coordinates."""
        return [(feature, span.start) for feature, span in self.spans if one_unit.is_shape(feature)]

    def _learn_factors(self, values: Values, weights: np.ndarray | None, n_threads: int) -> imputation.Factors | None:
        def moments(start: int, stop: int) -> imputation.Moments:
            scores = [feature.encode(values[feature.name][start:stop]) for feature, _ in self._standardised]
            return imputation.Moments.of(np.concatenate(scores), None if weights is None else weights[start:stop])

        blocks = self._blocks(_length(values))
        rounds = (blocks[at : at + _BLOCKS_A_ROUND] for at in range(0, len(blocks), _BLOCKS_A_ROUND))
        return imputation.Factors.learn(part for spans in rounds for part in threads.run(moments, spans, n_threads))

    @property
    def width(self) -> int:
        return sum(feature.width for feature in self.features)

    @property
    def spans(self) -> Iterator[tuple[Feature, slice]]:
        """Each feature with its coordinates."""
        ends = accumulate((feature.width for feature in self.features), initial=0)
        return zip(self.features, (slice(*pair) for pair in pairwise(ends)), strict=True)

    @property
    def sources(self) -> list[str]:
        """The column of each coordinate."""
        return [name for feature in self.features for name in feature.sources]

    @property
    def indicators(self) -> list[list[int]]:
        """The coordinates of each category or yes-or-no column, as `choose_k` takes them."""
        return [list(range(span.start, span.stop)) for feature, span in self.spans if feature.is_indicator]

    @property
    def _standardised(self) -> list[tuple[Feature, int]]:
        return [(feature, span.start) for feature, span in self.spans if feature.is_standardised]

    @property
    def vectors(self) -> str | None:
        """The column whose vectors are the coordinates, if there are no others."""
        first, *others = self.features
        return first.name if first.role == "vector" and first.importance == 1 and not others else None

    def leaves_alone(self, table: Table) -> bool:
        """Whether the table is an array whose rows, if they are finite, are their own coordinates."""
        return isinstance(table.store, ArrayCells) and table.names == self._untouched

    @cached_property
    def _untouched(self) -> list[str] | None:
        is_untouched = all(feature.treatment == "unscaled" and feature.importance == 1 for feature in self.features)
        return self.sources if is_untouched else None

    def _blocks(self, n: int) -> list[tuple[int, int]]:
        step = max(_MIN_BLOCK, _BLOCK_CELLS // self.width)
        return [(start, min(n, start + step)) for start in range(0, n, step)]

    def coordinates(self, values: Values, n_threads: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The prepared rows that have any value, and a mask of which rows those are."""
        has_value = np.zeros(_length(values), dtype=bool)
        for feature in self.features:
            has_value |= values[feature.name].is_not_null().to_numpy()
            if has_value.all():
                break
        if self.vectors and has_value.any():
            return values[self.vectors].drop_nulls().to_numpy().astype(self.dtype, copy=False), has_value
        rows = np.empty((np.count_nonzero(has_value), self.width), self.dtype)
        blocks = self._blocks(len(has_value))
        sizes = (int(has_value[start:stop].sum()) for start, stop in blocks)
        firsts = dict(zip(blocks, accumulate(sizes, initial=0), strict=False))

        def fill(start: int, stop: int) -> None:
            block = self._encode({feature.name: values[feature.name][start:stop] for feature in self.features})
            kept, first = has_value[start:stop], firsts[start, stop]
            rows[first : first + np.count_nonzero(kept)] = block.T if kept.all() else block.T[kept]

        threads.run(fill, blocks, thread_count(n_threads))
        return rows, has_value

    def _encode(self, values: dict[str, pl.Series]) -> np.ndarray:
        block = np.empty((self.width, _length(values)))
        for feature, span in self.spans:
            block[span] = feature.encode(values[feature.name])
        if shaped := [at for _, at in self.shaped]:
            block[shaped] = one_unit.shapes_of(block[shaped])
        if self.factors:
            places = np.array([at for _, at in self._standardised])
            incomplete = np.ix_(places, np.flatnonzero(np.isnan(block[places]).any(axis=0)))
            block[incomplete] = self.factors.imputed(block[incomplete])
        for feature, span in self.spans:
            if (own := values[feature.name]).has_nulls():
                np.copyto(block[span], feature.mean, where=np.isnan(block[span]))
                if self.keeps_gaps:
                    block[span, own.is_null().to_numpy()] = np.nan
            if feature.importance != 1:
                block[span] *= feature.importance
        return block

    def in_own_units(self, points: np.ndarray, order: Iterable[str]) -> dict[str, list[Any]]:
        """Prepared points as values of the columns, which come in `order` as far as it names them."""
        place = {name: at for at, name in enumerate(order)}
        points, decoded = points.astype(np.float64), dict[str, list[Any]]()
        for feature, span in self.spans:
            decoded |= feature.decode(points[:, span] / feature.importance)
        return dict(sorted(decoded.items(), key=lambda pair: place.get(pair[0], len(place))))

    def to_saved(self) -> dict[str, Any]:
        return {
            "features": [{"encoding": feature.encoding, **_fields_of(feature)} for feature in self.features],
            "dtype": self.dtype,
            "factors": self.factors and asdict(self.factors),
            "keeps_gaps": self.keeps_gaps,
        }

    @classmethod
    def from_saved(cls, record: dict[str, Any]) -> Self:
        features, encodings = [], {role.feature.encoding: role.feature for role in ROLES.values() if role.feature}
        for saved in map(dict, record["features"]):
            if (kind := encodings.get(saved.pop("encoding"))) is None:
                raise InputError(f"column {quoted(saved['name'])} is prepared in a way that this release lacks")
            features.append(kind(**saved))
        factors = record["factors"] and imputation.Factors(**record["factors"])
        return cls(features, np.dtype(record["dtype"]).name, factors, bool(record["keeps_gaps"]))


def _fields_of(feature: Feature) -> dict[str, Any]:
    """They are plain data, which `asdict` would copy a number at a time."""
    return {own.name: getattr(feature, own.name) for own in fields(feature)}


def _length(values: Values) -> int:
    return len(next(iter(values.values())))


def learn_feature(
    role: str, name: str, values: Any, weights: np.ndarray | None, options: ColumnOptions, spelling: Spelling
) -> Feature:
    kind = ROLES[role].feature
    assert kind
    if weights is not None and not weights[values.is_not_null().to_numpy()].any():
        raise InputError(
            f"Column {quoted(name)} has values only in rows of weight zero. Leave it out with {option('ignore')}."
        )
    return kind.learn(name, values, weights, options, spelling)
