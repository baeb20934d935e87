"""`choose_k`: survey the rows, set far outliers aside, try many k, and say which is best and why."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from centroidal import progress
from centroidal.arguments import generator, thread_count, whole_number
from centroidal.engine.init.coreset import SearchSample
from centroidal.errors import InputError
from centroidal.rows.dense import DenseRows
from centroidal.rows.distinct import Distinct
from centroidal.selection import criteria
from centroidal.selection.indicators import declared_categories
from centroidal.selection.outliers import set_aside
from centroidal.selection.rule import MAX_K, USUAL_REACH, KSearch
from centroidal.selection.survey import SelectionSample

if TYPE_CHECKING:
    import polars as pl

_ELBOW_REACH = 10  # or twice the chosen k. An elbow moves with the range that it is sought in
_TIDYING_CENTERS = 64
_FEW_ROWS = 30


@dataclass(frozen=True, eq=False)
class Choice:
    """A recommended number of clusters, with the evidence.

    Attributes
    ----------
    k : int
        1 means that there is no evidence of separate groups.
    apart : int
        How many of the k clusters are separate groups. If that is below k, the others cut one continuous cloud.
    reason : str
    runners_up : tuple of int
        Up to three other k whose clusters are groups too, best first.
    elbow : int
        Where the inertia stops falling steeply: a useful split even of one continuous cloud.
    table : polars.DataFrame
        A row for each k: `k`, `inertia`, `elbow`, `silhouette`, `gap` and `bic`. What is undefined is null.
    notes : tuple of str
        Which figures are estimates, and which rows they leave out.
    sample_rows : int or None
        The size of the sample that k was chosen on, or None if that was all rows.
    outliers : ndarray
        The numbers of the far rows that were set aside.
    centers : ndarray
        The centres for `k` or, if that is 1, for `elbow`.
    """

    k: int
    apart: int
    reason: str
    runners_up: tuple[int, ...]
    elbow: int
    _scores: list[dict[str, Any]] = field(repr=False)
    notes: tuple[str, ...]
    sample_rows: int | None
    outliers: np.ndarray = field(repr=False)
    centers: np.ndarray = field(repr=False)

    @cached_property
    def table(self) -> "pl.DataFrame":
        import polars as pl  # here, as nothing else on arrays needs it

        floats = dict.fromkeys(("inertia", "silhouette", "gap", "bic"), pl.Float64)
        return pl.DataFrame(self._scores, schema_overrides=floats)

    def summary(self) -> dict[str, Any]:
        """All but the centres, in JSON's types, with the outliers as a count."""
        return {
            "k": self.k,
            "apart": self.apart,
            "reason": self.reason,
            "runners_up": list(self.runners_up),
            "elbow": self.elbow,
            "outliers": len(self.outliers),
            "sample_rows": self.sample_rows,
            "notes": list(self.notes),
            "table": [dict(row) for row in self._scores],
        }


def choose_k(
    X: Any,
    ks: Iterable[int] | None = None,
    *,
    sample_weight: Any = None,
    indicators: Iterable[int | Iterable[int]] = (),
    random_state: Any = 0,
    n_threads: int | None = None,
) -> Choice:
    """Find how many separate groups the rows of `X` form. The answer is 1 if they form none.

    Parameters
    ----------
    X : array-like of shape (n, d)
        It is taken as it is: scale the columns first if their units differ.
    ks : iterable of int, optional
        The k to try, each at most 1,000. The answer is one of them, or 1. By default the data decides the range.
    sample_weight : array-like of shape (n,), optional
        Whole numbers act as repeated rows.
    indicators : iterable of int, or of lists of int
        Columns that encode categories, with those of one category in a list. Columns with only two values are
        recognised without this.
    random_state, n_threads : as in `kmeans`.
    """
    rows, rng = DenseRows.checked(X, sample_weight, thread_count(n_threads)), generator(random_state)
    declared = declared_categories(indicators, rows.values.shape[1])
    wanted = None if ks is None else _checked(ks)
    progress.report("choosing k")
    distinct = rows.distinct()
    survey, far = set_aside(SelectionSample.of(rows, distinct, USUAL_REACH, rng), rng)
    outliers = _with_copies(far, distinct)
    del distinct
    if wanted and wanted[0] > len(survey):
        raise InputError(f"Cannot make {wanted[0]} clusters from {len(survey)} distinct rows. Try a lower k.")
    tried = wanted and [k for k in wanted if k <= len(survey)]

    survey, sample = _tidy(survey, rng)
    search = KSearch(survey, sample.points, declared, rng)
    if tried:
        search.sweep.cover(tried)
    else:
        search.explore()
    k, *runners_up = search.winners(tried) or [1]

    found, listed = search.sweep.found, tried or sorted(search.sweep.found)
    bend = [1, *([other for other in listed if 1 < other <= max(_ELBOW_REACH, 2 * k)] or listed[listed[0] == 1 :])]
    elbow = criteria.elbow(bend, [found[other].inertia for other in bend])
    apart = k
    if k == 1:
        search.sweep.polish(elbow)
        best, apart = search.most_lone(bend[1:], elbow)
        k = best if apart else 1
    delivered = k if k > 1 else elbow
    return Choice(
        k=k,
        apart=apart,
        reason=_reason(k, apart, listed, survey, search.has_only_indicators),
        runners_up=tuple(runners_up),
        elbow=elbow,
        _scores=_scores(search, listed, elbow, survey, sample, rng),
        notes=_notes(search, survey, sample, len(outliers), skips_ks=tried != wanted),
        sample_rows=len(survey) if survey.is_sample else None,
        outliers=outliers,
        centers=sample.means(survey.rows, found[delivered].labels, delivered),
    )


def _checked(ks: Any) -> list[int]:
    if not isinstance(ks, Iterable):
        raise InputError(f"ks must list the k to try, such as range(2, 11), not {ks!r}.")
    wanted = set()
    for k in ks:
        if whole_number("Each k", k) > MAX_K:
            raise InputError(f"Cannot try k = {k:,}: the limit for choosing k is {MAX_K:,}. Narrow the range.")
        wanted.add(int(k))
    if not wanted:
        raise InputError("The range of k is empty. Give at least one k to try.")
    return sorted(wanted)


def _with_copies(leaders: np.ndarray, distinct: Distinct) -> np.ndarray:
    groups = distinct.groups[np.searchsorted(distinct.members, leaders)]
    return distinct.members[np.isin(distinct.groups, groups)]


def _tidy(survey: SelectionSample, rng: np.random.Generator) -> tuple[SelectionSample, SearchSample]:
    """Put near rows side by side, so that the search can pass over whole tiles of them."""
    sample = survey.laid_out(USUAL_REACH)
    points = sample.points
    order = points.tile_order(points.arrays.rows[points.plus_plus(min(_TIDYING_CENTERS, len(points)), 1, rng)])
    return survey.only(order), sample.reordered(order)._replace(chosen=np.arange(len(order)))


def _scores(
    search: KSearch, ks: list[int], elbow: int, survey: SelectionSample, sample: SearchSample, rng: np.random.Generator
) -> list[dict[str, Any]]:
    found, rows = search.sweep.found, survey.rows
    inertias = [
        (rows.costs(sample.means(rows, found[k].labels, k), found[k].labels) * survey.weights).sum() for k in ks
    ]
    columns: dict[str, Any] = {
        "k": ks,
        # The search orders them in its own precision and directions, which can differ from the rows' by a hair.
        "inertia": np.minimum.accumulate(inertias),
        "elbow": [k == elbow for k in ks],
        "silhouette": criteria.silhouettes(survey, [found[k].labels for k in ks], rng),
        "gap": criteria.gap_statistics(sample.points, survey, {k: found[k].inertia for k in ks}, rng),
        "bic": [search.bic(k) - search.bic(1) if np.isfinite(search.bic(k)) else None for k in ks],
    }
    plain = ([value.item() if isinstance(value, np.generic) else value for value in own] for own in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*plain, strict=True)]


def _reason(k: int, apart: int, ks: list[int], survey: SelectionSample, has_only_indicators: bool) -> str:
    span = f"from {ks[0]} to {ks[-1]}"
    if len(survey) == 1:
        return "All rows are the same, so there are no separate groups."
    if 0 < apart < k:
        groups = "1 is a separate group" if apart == 1 else f"{apart} are separate groups"
        return f"Of {k} clusters, {groups}. The others cut a continuous cloud: no k {span} parts them all by valleys."
    if k > 1 and has_only_indicators:
        return f"The categories go together in {k} patterns, and no other k {span} has a better BIC."
    if k > 1:
        return f"Valleys part the rows into {k} groups, and no other k {span} with such valleys has a better BIC."
    if survey.evidence < _FEW_ROWS:
        return "There is no evidence of separate groups, but so few rows could hardly give any."
    if has_only_indicators:
        return f"There is no evidence of separate groups: no k tried {span} fits better than independent categories."
    return f"There is no evidence of separate groups: no k tried {span} gives clusters that are parted by valleys."


def _notes(
    search: KSearch, survey: SelectionSample, sample: SearchSample, n_outliers: int, skips_ks: bool
) -> tuple[str, ...]:
    outliers = "1 far outlier was" if n_outliers == 1 else f"{n_outliers:,} far outliers were"
    notes = {
        f"{outliers} set aside in choosing k.": n_outliers > 0,
        f"The figures for each k are estimates from a weighted sample of {len(survey):,} rows.": survey.is_sample,
        f"The silhouette of each k is an estimate from {criteria.silhouette_rows(survey):,} rows.": (
            len(survey) > criteria.silhouette_rows(survey)
        ),
        f"Each k was tried in the rows' {sample.points.arrays.rows.shape[1]} leading directions.": (
            sample.projection is not None
        ),
        "Yes-or-no columns shaped the clusters, but only the other columns were searched for valleys.": (
            search.has_indicators and not search.has_only_indicators
        ),
        f"There are only {len(survey):,} distinct rows, so no higher k was tried.": skips_ks,
    }
    return tuple(note for note, applies in notes.items() if applies)
