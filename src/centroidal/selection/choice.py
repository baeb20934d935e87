"""`choose_k`: survey the rows, set far outliers aside, try many k, and say which is best and why."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, cast

import numpy as np

from centroidal import progress
from centroidal.arguments import generator, one_of, thread_count, whole_number
from centroidal.engine.init.coreset import SearchSample
from centroidal.engine.options import METRICS
from centroidal.errors import InputError
from centroidal.rows.base import Rows
from centroidal.rows.blas import one_blas_thread
from centroidal.rows.dense import DenseRows
from centroidal.rows.distinct import Distinct
from centroidal.rows.opening import opened_for_fit
from centroidal.rows.sphere import unit_rows
from centroidal.selection import criteria
from centroidal.selection.indicators import ColumnKinds, declared_columns
from centroidal.selection.outliers import set_aside
from centroidal.selection.rule import EVERY_K_TO, MAX_K, USUAL_REACH, Decision, KSearch
from centroidal.selection.spheres import filled_in, laid_flat
from centroidal.selection.standing import APART, Standing
from centroidal.selection.survey import SelectionSample

if TYPE_CHECKING:
    import polars as pl

    from centroidal.rows.sparse import SparseRows

Grade = Literal["separate", "overlapping", "cloud", "too_few"]

_ELBOW_REACH = 10  # or twice the chosen k. An elbow moves with the range that it is sought in
_TIDYING_CENTERS = 64
_FEW_ROWS = 50  # With fewer, finding no groups says little.


class Level(NamedTuple):
    """One of several clusterings whose groups nest."""

    k: int
    shares: tuple[float, ...]  # of the rows, for each cluster
    parents: tuple[int, ...] | None  # each cluster's in the level before, if there is one
    centers: np.ndarray


@dataclass(frozen=True, eq=False)
class Choice:
    """A recommended number of clusters, with the evidence.

    Attributes
    ----------
    k : int
        1 means that there is no evidence of groups.
    grade : str
        What the rows form: "separate" groups, "overlapping" groups or one "cloud", or "too_few" to tell.
    groups : int
        How many groups the k clusters are. It is below k if some are pieces of one group.
    apart : int
        How many of the k clusters stand apart from all others.
    parted : int
        How many groups valleys part, or 0. If `k` is higher, the others were found by comparison with clouds.
    reason : str
    is_close : bool
        Whether another k or grade is so nearly as good that another sample of rows could give it.
    runners_up : tuple of int
        Up to three other k whose clusters are groups too, best first.
    levels : tuple of Level
        Where groups nest, the clusterings from coarse to fine, with that of `k` among them. Otherwise empty.
    elbow : int
        Where the inertia stops falling steeply: a useful split even of one continuous cloud.
    table : polars.DataFrame
        A row for each k: `k`, `inertia`, `elbow`, `silhouette`, `score`, `gap` and `bic`. What is undefined is null.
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
    grade: Grade
    groups: int
    apart: int
    parted: int
    reason: str
    is_close: bool
    runners_up: tuple[int, ...]
    levels: tuple[Level, ...] = field(repr=False)
    elbow: int
    _scores: list[dict[str, Any]] = field(repr=False)
    notes: tuple[str, ...]
    sample_rows: int | None
    outliers: np.ndarray = field(repr=False)
    centers: np.ndarray = field(repr=False)

    @cached_property
    def table(self) -> "pl.DataFrame":
        import polars as pl  # here, as nothing else on arrays needs it

        floats = dict.fromkeys(("inertia", "silhouette", "score", "gap", "bic"), pl.Float64)
        return pl.DataFrame(self._scores, schema_overrides=floats)

    def summary(self) -> dict[str, Any]:
        """All but the centres, in JSON's types, with the outliers as a count."""
        return {
            "k": self.k,
            "grade": self.grade,
            "groups": self.groups,
            "apart": self.apart,
            "parted": self.parted,
            "reason": self.reason,
            "is_close": self.is_close,
            "runners_up": list(self.runners_up),
            "levels": [
                {"k": k, "shares": list(shares), "parents": parents and list(parents)}
                for k, shares, parents, _ in self.levels
            ],
            "elbow": self.elbow,
            "outliers": len(self.outliers),
            "sample_rows": self.sample_rows,
            "notes": list(self.notes),
            "table": [dict(row) for row in self._scores],
        }


@one_blas_thread()
def choose_k(
    X: Any,
    ks: Iterable[int] | None = None,
    *,
    sample_weight: Any = None,
    metric: str = "euclidean",
    indicators: Iterable[int | Iterable[int]] = (),
    spheres: Iterable[Iterable[int]] = (),
    random_state: Any = 0,
    n_threads: int | None = None,
) -> Choice:
    """Find how many groups the rows of `X` form, and whether they are separate. The answer is 1 if they form none.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        It is taken as it is: scale the columns first if their units differ.
    ks : iterable of int, optional
        The k to try, each at most 1,000. The answer is one of them, or 1. By default the data decides the range.
    sample_weight : array-like of shape (n,), optional
        Whole numbers act as repeated rows.
    metric : "euclidean", or "cosine" to compare rows by direction alone, as for embeddings.
    indicators : iterable of int, or of lists of int
        Columns that encode categories, with those of one category in a list. Columns with only two values are
        recognised without this.
    spheres : iterable of lists of int
        The two columns of each circle, such as the cosine and sine of a time of day, and the three of each globe.
    random_state : seeds the gap statistic. The answer depends on the rows alone.
    n_threads : as in `kmeans`.
    """
    is_cosine = one_of("metric", metric, METRICS) == "cosine"
    rows, rng = opened_for_fit(X, sample_weight, thread_count(n_threads), is_cosine, False)[0], generator(random_state)
    declared = declared_columns("indicators", indicators, rows.shape[1])
    curved = declared_columns("spheres", spheres, rows.shape[1])
    wanted = None if ks is None else _checked(ks)
    progress.report("choosing k")
    # Where several k score alike, the luck of the search would decide. Fixed draws give a table one answer.
    lots = np.random.default_rng(0)
    view, directions = DenseRows(rows.values, rows.weights, rows.n_threads), None
    if not isinstance(rows, DenseRows):
        from centroidal.selection.directions import dense_view  # It loads SciPy's sparse matrices.

        coordinates, directions = dense_view(cast("SparseRows", rows), lots)
        view, declared = DenseRows.checked(coordinates, rows.weights, rows.n_threads), declared * (directions is None)
        curved *= directions is None
    distinct = view.distinct()
    survey, far = set_aside(SelectionSample.of(view, distinct, USUAL_REACH, lots), lots)
    outliers = _with_copies(far, distinct)
    del distinct
    if wanted and wanted[0] > len(survey):
        raise InputError(f"Cannot make {wanted[0]} clusters from {len(survey)} distinct rows. Try a lower k.")
    tried = wanted and [k for k in wanted if k <= len(survey)]

    survey, sample = _tidy(survey, lots)
    kinds = ColumnKinds.of(survey.rows.values, declared)
    flat = survey
    if curved:
        flat = laid_flat(survey, curved)
    elif not kinds.categories:  # One-hot rows have one length too, but are no sphere.
        flat = filled_in(survey)
    search = KSearch(survey, flat, sample.points, kinds, np.random.default_rng(0), lots)
    if tried:
        search.sweep.cover(tried)
    else:
        search.explore()
    decision = Decision(1, 1, 1, 0.0) if directions == 0 else search.decide(tried)

    k, found, listed = decision.k, search.sweep.found, tried or sorted(search.sweep.found)
    bend = [1, *([other for other in listed if 1 < other <= max(_ELBOW_REACH, 2 * k)] or listed[listed[0] == 1 :])]
    elbow = criteria.elbow(bend, [found[other].inertia for other in bend])
    search.sweep.polish(delivered := k if k > 1 else elbow)
    own_rows: Rows = (
        replace(rows, spherical=False).take(survey.chosen, survey.weights) if directions is not None else survey.rows
    )

    def centers_of(k: int) -> np.ndarray:
        means = sample.means(own_rows, search.labels(k), k)
        return unit_rows(means)[0].copy() if is_cosine else means

    standing = Standing.of(search.separations(k), decision.n_groups, APART)
    grade = _grade(k, standing, survey)
    highest_rated = listed[-1] if tried else max(EVERY_K_TO, 2 * k)
    return Choice(
        k=k,
        grade=grade,
        groups=k - sum(len(pieces) - 1 for pieces in standing.pieces),
        apart=len(standing.apart),
        parted=decision.n_parted * (decision.n_parted > 1),
        reason=_reason(decision, grade, listed, survey, kinds),
        is_close=decision.is_close,
        runners_up=decision.runners_up,
        levels=tuple(
            _level(search, own, coarser, centers_of(own))
            for coarser, own in zip((1, *decision.levels), decision.levels, strict=False)
        ),
        elbow=elbow,
        _scores=_scores(search, listed, highest_rated, elbow, survey, sample, rng),
        notes=_notes(kinds, survey, sample, directions, len(outliers), skips_ks=tried != wanted),
        sample_rows=len(survey) if survey.is_sample else None,
        outliers=outliers,
        centers=centers_of(delivered),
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


def _grade(k: int, standing: Standing, survey: SelectionSample) -> Grade:
    if k > 1:
        return "overlapping" if standing.has_overlap else "separate"
    return "too_few" if survey.evidence < _FEW_ROWS else "cloud"


def _level(search: KSearch, k: int, coarser: int, centers: np.ndarray) -> Level:
    shares = search.shares(coarser, k)
    parents = tuple(shares.argmax(axis=1).tolist()) if coarser > 1 else None
    return Level(k, tuple(shares.sum(axis=1).tolist()), parents, centers)


def _scores(
    search: KSearch,
    ks: list[int],
    highest_rated: int,
    elbow: int,
    survey: SelectionSample,
    sample: SearchSample,
    rng: np.random.Generator,
) -> list[dict[str, Any]]:
    """The costly figures stop at `highest_rated`."""
    found, rows = search.sweep.found, survey.rows
    inertias = [
        (rows.costs(sample.means(rows, found[k].labels, k), found[k].labels) * survey.weights).sum() for k in ks
    ]
    rated = [k for k in ks if k <= highest_rated]
    unrated = [None] * (len(ks) - len(rated))
    columns: dict[str, Any] = {
        "k": ks,
        # The search orders them in its own precision and directions, which can differ from the rows' by a hair.
        "inertia": np.minimum.accumulate(inertias),
        "elbow": [k == elbow for k in ks],
        "silhouette": [*map(search.silhouette, rated), *unrated],
        "score": [search.score(k) if k in search.scored and k > 1 else None for k in ks],
        "gap": [*criteria.gap_statistics(sample.points, survey, {k: found[k].inertia for k in rated}, rng), *unrated],
        "bic": [search.bic(k) - search.bic(1) if np.isfinite(search.bic(k)) else None for k in ks],
    }
    plain = ([value.item() if isinstance(value, np.generic) else value for value in own] for own in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*plain, strict=True)]


def _reason(decision: Decision, grade: Grade, ks: list[int], survey: SelectionSample, kinds: ColumnKinds) -> str:
    k, n_groups, n_parted, excess = decision[:4]
    span = f"from {ks[0]} to {ks[-1]}"
    if len(survey) == 1:
        return "All rows are the same, so there are no separate groups."
    if grade == "too_few":
        return "There is no evidence of groups, but so few rows could hardly give any."
    clouds = "simulated clouds with the same values and correlations"
    clouds = clouds if len(kinds.measures) else "independent categories would be"
    if k == 1:
        valleys = f"no k {span} leaves valleys between clusters, and " if len(kinds.measures) else ""
        return f"There is no evidence of groups: {valleys}the rows are no more grouped than {clouds}."
    if n_groups < k:
        lone = "1 is a separate group" if n_groups == 2 else f"{n_groups - 1} are separate groups"
        return f"Of {k} clusters, {lone}. The others cut a continuous cloud: no k {span} parts them all by valleys."
    if k == n_parted:
        return f"Valleys part the rows into {k} groups, and no other k {span} with such valleys has a better BIC."
    evidence = f"more grouped than {clouds}, by {excess:.1f} deviations"
    subject = f"Valleys part the rows into {n_parted} groups. Within those they" if n_parted > 1 else "The rows"
    return f"{subject} are {evidence}. {k} clusters have the best score, silhouette times modularity."


def _notes(
    kinds: ColumnKinds,
    survey: SelectionSample,
    sample: SearchSample,
    directions: int | None,
    n_outliers: int,
    skips_ks: bool,
) -> tuple[str, ...]:
    outliers = "1 far outlier was" if n_outliers == 1 else f"{n_outliers:,} far outliers were"
    width = sample.points.arrays.rows.shape[1]
    notes = {
        f"{outliers} set aside in choosing k.": n_outliers > 0,
        f"The figures for each k are estimates from a weighted sample of {len(survey):,} rows.": survey.is_sample,
        f"The silhouette of each k is an estimate from {criteria.silhouette_rows(survey):,} rows.": (
            len(survey) > criteria.silhouette_rows(survey)
        ),
        f"Each k was tried in the rows' {width} leading directions.": sample.projection is not None,
        f"The figures are those of the sparse rows' {width} leading directions.": directions is not None,
        "No direction is stronger than those of the same values dealt out at random.": directions == 0,
        "Yes-or-no columns shaped the clusters, but only the other columns were searched for valleys.": (
            bool(kinds.categories and len(kinds.measures))
        ),
        f"There are only {len(survey):,} distinct rows, so no higher k was tried.": skips_ks,
    }
    return tuple(note for note, applies in notes.items() if applies)
