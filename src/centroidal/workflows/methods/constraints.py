"""The constraints of constrained k-means, from the forms in which people name a table's rows."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations, pairwise
from math import comb
from numbers import Integral
from typing import Any, Self

import numpy as np
import polars as pl

from centroidal.engine.result import KMeansResult
from centroidal.errors import InputError
from centroidal.tables.cells.table import Table
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.features.prepared import PreparedTable
from centroidal.tables.features.truth import numbered, read_classes, without_noise
from centroidal.wording import counted, listed, option, quoted
from centroidal.workflows.table.options import SIZE_LIMITS, WEIGHT_LIMITS, FitOptions

MAX_PAIRS = 1_000_000


@dataclass(frozen=True, eq=False)
class Constraints:
    """Groups of positions in the table, and each row's known cluster or -1. `columns` are where they were read."""

    must_link: list[np.ndarray]
    cannot_link: list[np.ndarray]
    known_labels: np.ndarray
    columns: list[str]
    row_numbers: np.ndarray

    @classmethod
    def of(cls, table: Table, settings: Mapping[str, Any]) -> Self:
        columns: list[str] = []
        together, apart = (
            [group for typed in _each(settings.get(name, ())) for group in _groups(table, option(name), typed, columns)]
            for name in ("must_link", "cannot_link")
        )
        if (n_pairs := sum(comb(len(group), 2) for group in apart)) > MAX_PAIRS:
            raise InputError(
                f"{option('cannot_link')} makes {n_pairs:,} pairs of rows, and the limit is {MAX_PAIRS:,}."
            )
        known = np.full(table.n_rows, -1)
        if (name := settings.get("known_labels")) is not None:
            if not isinstance(name, str):
                raise InputError(
                    f"{option('known_labels')} takes the name of a column, which is empty where the label is open."
                )
            columns.append(table.find(name))
            values = without_noise(read_classes(table, columns[-1], "known_labels").values)
            names, codes = numbered(values.drop_nulls())
            # Cluster numbers, as in an earlier result, stay as they are.
            is_numbered = "0" in names and all(re.fullmatch("[0-9]{1,3}", name) for name in names)
            numbers = [int(name) if is_numbered else at for at, name in enumerate(names)]
            known[values.is_not_null().to_numpy()] = np.take(numbers, codes)
        return cls(together, apart, known, columns, table.row_numbers.to_numpy())

    def preparing(self, options: ColumnOptions) -> ColumnOptions:
        """`options` must spell the names as the table does."""
        named = {options.weight, options.truth, *options.ignore, *options.describe, *(options.columns or ())}
        return replace(options, ignore=[*options.ignore, *(name for name in self.columns if name not in named)])

    @property
    def min_k(self) -> int:
        return int(self.known_labels.max()) + 1

    def notes(self, prepared: PreparedTable, result: KMeansResult, options: FitOptions) -> list[str]:
        """A known label is cited by its first row, as it may be somebody's name."""
        notes = _what_is_counted(prepared, options)
        if any(name in options.settings for name in WEIGHT_LIMITS):
            lightest, heaviest = result.sizes.min(), result.sizes.max()
            notes.append(f"The clusters' weights add up to between {lightest:,.10g} and {heaviest:,.10g} each.")
        firsts = zip(*np.unique(self.known_labels, return_index=True), strict=True)
        if pairs := [f"that of row {self.row_numbers[at]} is cluster {number}" for number, at in firsts if number >= 0]:
            notes.append(f"Of the known labels, {listed(pairs, 20)}.")
        return notes

    def fit(self, prepared: PreparedTable, k: int, options: FitOptions) -> KMeansResult:
        from centroidal.methods.constrained.constraints import ConstraintError
        from centroidal.methods.constrained.fit import constrained_kmeans  # SciPy's solvers are slow to import.

        if self.min_k > k:
            raise InputError(
                f"{option('known_labels')} needs {counted(self.min_k, 'cluster')}, but k is {k}. Raise {option('k')}."
            )
        has_value = prepared.has_value
        places, numbers = has_value.cumsum() - 1, self.row_numbers[has_value]

        def pairs(groups: list[np.ndarray], pairing: Any) -> list[tuple[int, int]]:
            return [pair for group in groups for pair in pairing(places[group[has_value[group]]].tolist())]

        try:
            return constrained_kmeans(
                prepared.rows,
                k,
                sample_weight=prepared.weights,
                **{name: value for name, value in options.settings.items() if name in SIZE_LIMITS + WEIGHT_LIMITS},
                must_link=pairs(self.must_link, pairwise),
                cannot_link=pairs(self.cannot_link, lambda group: combinations(group, 2)),
                known_labels=self.known_labels[has_value],
                **options.running,
            )
        except ConstraintError as error:
            hints = _what_is_counted(prepared, options) if error.arguments & {*SIZE_LIMITS} else []
            raise InputError(" ".join([error.worded("the table", option, numbers.item), *hints])) from None


def _what_is_counted(prepared: PreparedTable, options: FitOptions) -> list[str]:
    if prepared.weights is None or any(name in options.settings for name in WEIGHT_LIMITS):
        return []
    return [
        f"{option(size)} counts rows, whatever their {option('weight')}. To limit a cluster's weight, give"
        f" {option(weight)}."
        for size, weight in zip(SIZE_LIMITS, WEIGHT_LIMITS, strict=True)
        if size in options.settings
    ]


def _each(given: Any) -> Any:
    return [given] if isinstance(given, str) or not np.iterable(given) else given


def _groups(table: Table, given_as: str, typed: Any, columns: list[str]) -> Iterator[np.ndarray]:
    """From "COLUMN", "COLUMN=A,B", "12,40" (rows as the file numbers them), or positions from 0."""
    if not isinstance(typed, str):
        group = list(_each(typed))
        if len(group) < 2 or not all(isinstance(at, Integral) and 0 <= int(at) < table.n_rows for at in group):
            raise InputError(f"{given_as} takes pairs of positions from 0 to {table.n_rows - 1}, not {typed!r}.")
        yield np.array(group)
    elif typed not in table.names and re.fullmatch(r"[0-9\s]*,[0-9,\s]*|[0-9]+", typed):
        yield _found(given_as, typed, table.row_numbers, "The file has no data row")
    elif typed not in table.names and "=" in typed:
        name, _, wanted = typed.partition("=")
        name = table.find(name.strip())
        yield _found(given_as, wanted, table.cells_of(name), f"Column {quoted(name)} has no value")
    else:
        try:
            columns.append(table.find(typed))
        except InputError as error:
            raise InputError(f"{given_as} takes 12,40 (row numbers), COLUMN=A,B or a column. {error}") from None
        values = table.column(columns[-1]).values
        rows = pl.DataFrame({"value": values}).with_row_index("at").drop_nulls()
        shared = rows.filter(pl.len().over("value") > 1).group_by("value", maintain_order=True).agg("at")
        if shared.is_empty():
            raise InputError(f"No two rows share a value of {quoted(typed)}, so {given_as} would link none.")
        yield from map(np.array, shared["at"].to_list())


def _found(given_as: str, typed: str, cells: pl.Series, complaint: str) -> np.ndarray:
    wanted, cells = [text.strip() for text in typed.split(",")], cells.cast(pl.String).str.strip_chars()
    places = cells.is_in(wanted).arg_true()
    if absent := [text for text in wanted if text not in cells.gather(places)]:
        raise InputError(f"{complaint} {quoted(absent[0])}, which {given_as} names.")
    if len(places) < 2:
        raise InputError(f"{given_as} needs two rows or more, with commas between them, not {quoted(typed)}.")
    return places.to_numpy()
