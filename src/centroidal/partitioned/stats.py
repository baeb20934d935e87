"""The first pass: it checks every value, counts the rows, and finds each part's distinct ones."""

from functools import partial
from typing import NamedTuple

import numpy as np

from centroidal.engine.init.coreset import estimated_count
from centroidal.errors import InputError
from centroidal.partitioned.parts import Part, Parts
from centroidal.progress import Event
from centroidal.rows.blocks import located
from centroidal.rows.checks import check_not_tiny, check_values
from centroidal.rows.dense import DenseRows
from centroidal.rows.distinct import FEW_ROWS, row_hashes

CONTENT = "content"


class Content(NamedTuple):
    """A part's distinct rows of positive weight, by rising hash."""

    hashes: np.ndarray
    leaders: np.ndarray
    weights: np.ndarray


class DatasetStats(NamedTuple):
    lengths: dict[int, int]  # of the parts that have rows
    is_weighted: bool
    has_weight: bool
    blank_weight: float  # of rows without a direction
    peak: float
    digest: int  # of the rows and their weights, in any order and any parts
    least_hashes: np.ndarray

    @property
    def n_rows(self) -> int:
        return sum(self.lengths.values())

    @property
    def n_distinct(self) -> int:
        return estimated_count(self.least_hashes) if len(self.least_hashes) > FEW_ROWS else len(self.least_hashes)


def scan_parts(parts: Parts, hashes: bool = True) -> DatasetStats:
    """Without `hashes` it is quicker, but has no digest and no count of distinct rows."""
    stats = parts.fold(partial(_count, hashes), _both, Event("checking"))
    if stats is None:
        raise InputError("X has no rows: 0 sample(s) while a minimum of 1 is required.")
    if not stats.has_weight:
        cause = "row of X is all zeros or has weight zero" if stats.blank_weight else "sample weight is zero"
        raise InputError(f"Every {cause}. Give at least one row that counts.")
    check_not_tiny(stats.peak)
    parts.lengths = stats.lengths
    return stats


def _count(hashes: bool, part: Part) -> DatasetStats:
    rows, digest, least = part.rows, 0, np.empty(0, np.uint64)
    with located(part.piece.place, part.piece.first_row):
        peak = check_values(rows.values, "X", rows.n_threads, part.layout.names)
    if hashes:
        terms = hashes_of(rows)
        least = _kept(part, terms).hashes[: FEW_ROWS + 1].copy()
        if part.piece.weights is not None and rows.weights is not None:
            terms ^= rows.weights.view(np.uint64)
            terms *= terms >> 32 | 1
        digest = int(terms.sum())
    has_weight = rows.weights is None or bool(rows.weights.any())
    is_weighted = part.piece.weights is not None
    return DatasetStats(
        {part.number: len(rows.values)}, is_weighted, has_weight, part.blank_weight, peak, digest, least
    )


def _both(a: DatasetStats, b: DatasetStats) -> DatasetStats:
    hashes = np.sort(np.concatenate([a.least_hashes, b.least_hashes]))
    least = hashes[first_of_each(hashes)][: FEW_ROWS + 1]
    has_weight, digest = a.has_weight or b.has_weight, (a.digest + b.digest) % 2**64
    blank_weight = a.blank_weight + b.blank_weight
    return DatasetStats(
        a.lengths | b.lengths, a.is_weighted, has_weight, blank_weight, max(a.peak, b.peak), digest, least
    )


def first_of_each(ordered: np.ndarray) -> np.ndarray:
    """The places where a sorted array takes a new value."""
    is_new = np.ones(len(ordered), np.bool_)
    is_new[1:] = ordered[1:] != ordered[:-1]
    return np.flatnonzero(is_new)


def content_of(part: Part) -> Content:
    return part.recall(CONTENT) or _kept(part, hashes_of(part.rows))


def _kept(part: Part, hashes: np.ndarray) -> Content:
    """Rows of one hash are taken for copies: other parts could not compare them either."""
    given, (hashes, order) = part.rows.weights, _sorted(hashes)
    weights = np.ones(len(order), np.uint8) if given is None else given.take(order)  # less to write to disk
    if not weights.all():
        hashes, order, weights = (column[weights > 0] for column in (hashes, order, weights))
    if (hashes[1:] == hashes[:-1]).any():
        firsts = first_of_each(hashes)
        hashes, order, weights = hashes[firsts], order[firsts], np.add.reduceat(weights, firsts, dtype=np.float64)
    part.keep(CONTENT, content := Content(hashes, order, weights))
    return content


def _sorted(hashes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The hashes in order, and their places. Plain words sort far faster, so each carries its place in its low bits."""
    mask = np.uint64((1 << len(hashes).bit_length()) - 1)
    keys = hashes & ~mask
    keys |= np.arange(len(hashes), dtype=np.uint32)
    keys.sort()
    keys &= mask
    places = keys.view(np.int64)
    ordered = hashes.take(places)
    if (ordered[1:] < ordered[:-1]).any():  # Some differ in those bits alone.
        order = ordered.argsort(kind="stable")
        ordered, places = ordered[order], places[order]
    return ordered, places.astype(np.int32)


def hashes_of(rows: DenseRows) -> np.ndarray:
    return row_hashes(rows.values, np.arange(len(rows.values), dtype=np.int32), rows.n_threads)
