"""Each cluster's share of the totals of amounts and counts: 27% of the rows, and 78% of the revenue."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from centroidal.explain.clustering import Clustering
from centroidal.explain.numerals import rounded
from centroidal.explain.variables import as_numbers
from centroidal.tables.parsing.amounts import standing_of

MAX_TOTALS, _MAX_FOUND = 40, 200  # columns
_MIN_NET = 0.5  # of the sum of magnitudes. Of a total that mostly cancels, a share could be anything.


def summed_columns(columns: Mapping[str, pl.Series], spellings: Mapping[str, Mapping[str, Any]]) -> dict[str, int]:
    """The columns whose totals mean something, takings first, each with its `standing_of`."""
    found = {}
    for name, values in columns.items():
        is_plain = name in spellings or not spellings  # Neither a longitude nor a shape has a spelling of its own.
        is_plain &= {"cycle", "partners", "order"}.isdisjoint(spellings.get(name, ()))
        if is_plain and (standing := standing_of(name, values)) is not None:
            found[name] = standing
        if len(found) == _MAX_FOUND:
            break
    return dict(sorted(found.items(), key=lambda pair: pair[1])[:MAX_TOTALS])


def sums_of(column: pl.Series, groups: np.ndarray, weights: np.ndarray | None, n_groups: int) -> np.ndarray:
    """(3, n_groups): the sum, the sum of magnitudes, and the weight that has no value. Those of chunks add up."""
    values = as_numbers(column)
    is_missing = ~np.isfinite(values)
    values = np.where(is_missing, 0, values) if is_missing.any() else values
    values = values if weights is None else values * weights
    sums = np.bincount(groups, values, n_groups)
    magnitudes = sums if values.min(initial=0) >= 0 else np.bincount(groups, np.abs(values), n_groups)
    missing = np.bincount(groups[is_missing], None if weights is None else weights[is_missing], n_groups)
    return np.array([sums, magnitudes, missing], np.float64)


def totals_of(data: Clustering) -> list[dict[str, Any]]:
    if data.population:
        return list(data.population.totals)
    summed = summed_columns(data.columns, data.spellings)
    sums = {name: sums_of(data.columns[name], data.groups, data.weights, data.k + 1) for name in summed}
    return total_lines(summed, sums, data.totals)


def total_lines(
    summed: Mapping[str, int], by_name: Mapping[str, np.ndarray], weights: np.ndarray
) -> list[dict[str, Any]]:
    """From the `sums_of` the clusters and last of the rows in none, which have these `weights`.

    Takings come first. Of like columns, the first is that with most lying elsewhere than an even split would put it.
    """
    of_rows, ranked = weights[:-1] / weights.sum(), []
    for name, standing in summed.items():
        sums, magnitudes, missing = by_name[name]
        if not 0 < magnitudes.sum() < np.inf:
            continue
        total, sums = float(sums.sum()), sums[:-1]
        has_shares = abs(total) >= _MIN_NET * magnitudes.sum()
        line = {
            "column": name,
            "total": total,
            "sums": sums.tolist(),
            "shares": (sums / total + 0.0).tolist() if has_shares else None,
            "missing": float(missing.sum() / weights.sum()),
        }
        ranked.append(((not has_shares, standing, -np.abs(sums - total * of_rows).sum()), line))
    return [line for _, line in sorted(ranked, key=lambda pair: pair[0])]


def merged_totals(lines: Sequence[dict[str, Any]], into: np.ndarray) -> list[dict[str, Any]]:
    """Cluster j becomes `into[j]`."""
    return [
        line | {key: line[key] and np.bincount(into, line[key]).tolist() for key in ("sums", "shares")}
        for line in lines
    ]


def written_total(value: float) -> str:
    return rounded(value, 0)
