"""Wide rows as bytes, each with a shortlist of near centres, and the steps of a pass over them."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from centroidal.engine.init.coreset import has_missing_values, is_mostly_zero
from centroidal.engine.lloyd.byte_scoring import ORIGIN_ROWS, ByteScorer, affords_codes
from centroidal.kernels.dense.shortlists import accept_seeds, choose_from_shortlists, list_nearest, move_to_means
from centroidal.kernels.filters.int8 import ByteView
from centroidal.kernels.filters.quantization import NORM, RESIDUAL, Codes, quantize_rows
from centroidal.kernels.filters.scratch import Scratch
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.compiler import read_only
from centroidal.kernels.runtime.host import TILE
from centroidal.kernels.runtime.widening import Matrix
from centroidal.rows.base import Rows
from centroidal.rows.dense import DenseRows
from centroidal.rows.labelled import order_by_label

LISTED = 16
SWEEP_COST = 16  # reading a row, in centres scored
_UNKEPT_WORK = 2048  # It makes spans of about a million codes.

Pairs = list[tuple[np.ndarray, np.ndarray]]  # rows, and the centres to score them against


class Shortlists:
    """Chosen rows as bytes, and up to k clusters of them. Rows are numbered by their places among the chosen.

    Codes that would outgrow half the input are made anew for each use.
    """

    def __init__(self, rows: Rows, chosen: np.ndarray, weights: np.ndarray, k: int) -> None:
        self.rows, self._chosen = rows, chosen
        self.weights = self.true_weights = weights / weights.mean()
        few = read_only(rows.dense(chosen[:: -(-len(chosen) // ORIGIN_ROWS)]))
        self._scorer = ByteScorer(few, k, rows.n_threads, keeps_codes=False)
        self.middle, self.centers = self._scorer.view.rotation.origin, np.zeros((k, rows.shape[1]), rows.dtype)
        self._targets = self._scorer.targets_for(self.centers)
        self.labels, self.squares = np.zeros(len(chosen), np.int32), np.empty(len(chosen), np.float32)
        self.listed, self.masses = np.empty((len(chosen), LISTED), np.int32), np.ones(k)
        self._keeps_codes = affords_codes(rows.values, len(chosen), 0.5)
        self._kept = self._scorer.new_codes(len(chosen) if self._keeps_codes else 0)
        facts = self._quantize_all()
        self.norms, self._residuals = facts[:, NORM], facts[:, RESIDUAL]

    def __len__(self) -> int:
        return len(self._chosen)

    @property
    def inertia(self) -> float:
        """As last measured, in the units of the scores."""
        return float((self.squares * self.weights).sum())

    def is_sharp(self, most_blur: float) -> bool:
        """Whether the rows' squared residuals are below this share of the inertia."""
        blur = np.square(self._residuals, dtype=np.float64) * self.weights
        return blur.sum() < most_blur * self.inertia

    def aim_at(self, centers: np.ndarray) -> None:
        """Score against these points, in place of `self.centers`."""
        self._scorer.prepare_centers(centers)

    def place(self, seeds: np.ndarray) -> None:
        """Make these rows the first centres."""

        def copy(start: int, stop: int) -> None:
            self.centers[start:stop] = self.rows.dense(self._chosen[seeds[start:stop]])

        threads.run(copy, threads.split(len(seeds), 64 * self.rows.shape[1]), self.rows.n_threads)
        self.squares[:] = np.inf
        self.aim_at(self.centers)

    def accept(self, proposals: np.ndarray, thresholds: np.ndarray, seeds: np.ndarray, count: int) -> int:
        """Add to `count` seeds each proposal whose squares from the new ones exceed its threshold, and count again."""
        before, scratch = count, self._scratch(np.arange(len(self.centers)))
        matrix, picks = self._source(proposals)
        with self._coded(proposals) as (view, own, _):
            count = accept_seeds(view, matrix, picks, own, thresholds, self._targets, count, seeds, scratch)
        seeds[before:count] = proposals[seeds[before:count]]
        return count

    def all_pairs(self, first: int, last: int) -> Pairs:
        return [(np.arange(len(self), dtype=np.int32), np.arange(first, last))]

    def list_nearest(self, pairs: Pairs) -> None:
        """Give these rows new shortlists and labels, and lower their squares."""
        tasks = [
            (rows[start:stop], centers)
            for rows, centers in pairs
            if len(rows)
            for start, stop in self._spans(len(rows), (len(centers) + SWEEP_COST) / 4, multiple=TILE)
        ]

        def score(task: tuple[np.ndarray, np.ndarray]) -> None:
            rows, centers = task
            with self._coded(rows, self.listed, self.labels, self.squares) as (view, own, state):
                list_nearest(view, self._targets, own, len(centers), *state, self._scratch(centers))

        threads.each(score, tasks, self.rows.n_threads)

    def choose(self) -> None:
        """Move each row, by Hartigan's rule, to a centre on its shortlist."""
        arrays, clusters = (self.weights, self.listed, self.labels, self.squares), (self.masses, self.rows.spherical)

        def choose(start: int, stop: int) -> None:
            with self._coded(np.arange(start, stop), *arrays) as (view, own, (weights, *state)):
                span = own[0], own[-1] + 1
                choose_from_shortlists(view, self._targets, *span, weights, *clusters, *state, self._scorer.new_row())

        threads.run(choose, self._spans(len(self), LISTED), self.rows.n_threads)

    def update(self, k: int, sample: np.ndarray | None = None) -> None:
        """Move the first k centres to the means of their rows, or of those in a `sample`."""
        rows, labels = self.rows, self.labels if sample is None else self.labels[sample]
        members = order_by_label(labels, k)
        members = members if sample is None else sample[members].astype(members.dtype)
        edges = np.append(0, np.bincount(labels, minlength=k).cumsum())

        def move(start: int, stop: int) -> None:
            with self._coded(members[edges[start] : edges[stop]], self.weights) as (view, own, (weights,)):
                state = own, edges - edges[start], weights, rows.spherical, self.masses
                move_to_means(view, self._targets, start, stop, *state, self._scorer.new_row())

        threads.run(move, self._spans(k, 8, rows_each=len(labels) / k + 8), rows.n_threads)

    @contextmanager
    def _coded(
        self, places: np.ndarray, *arrays: np.ndarray
    ) -> Iterator[tuple[ByteView, np.ndarray, list[np.ndarray]]]:
        """A view with the codes of the rows at `places`, their numbers in it, and `arrays` by those numbers."""
        if self._keeps_codes:
            yield self._scorer.view._replace(codes=self._kept), places, list(arrays)
            return
        parts = [array[places] for array in arrays]
        codes = self._quantize(places, self._scorer.new_codes(len(places)))
        yield self._scorer.view._replace(codes=codes), np.arange(len(places), dtype=places.dtype), parts
        for array, part in zip(arrays, parts, strict=True):
            array[places] = part

    def _spans(self, count: int, work: float, rows_each: float = 1, multiple: int = 1) -> list[tuple[int, int]]:
        """`work` is for each element of a row. Spans that make their own codes are short, as each thread holds some."""
        work = work if self._keeps_codes else max(work, _UNKEPT_WORK)
        return threads.split(count, self.rows.shape[1] * rows_each * work, multiple)

    def _source(self, places: np.ndarray | slice) -> tuple[Matrix, np.ndarray]:
        """A dense matrix that holds these rows, and their numbers in it."""
        chosen = self._chosen[places]
        if isinstance(self.rows, DenseRows):
            return self.rows.values, chosen
        return read_only(self.rows.dense(chosen)), np.arange(len(chosen), dtype=chosen.dtype)

    def _quantize(self, places: np.ndarray | slice, out: Codes) -> Codes:
        matrix, picks = self._source(places)
        quantize_rows(matrix, picks, 0, len(picks), self._scorer.view.rotation, self._scorer.new_row(), out)
        return out

    def _quantize_all(self) -> np.ndarray:
        """Returns the rows' facts."""

        def quantize(start: int, stop: int) -> np.ndarray:
            span = slice(start, stop)
            out = (
                Codes(*(own[span] for own in self._kept)) if self._keeps_codes else self._scorer.new_codes(stop - start)
            )
            return self._quantize(span, out).facts

        is_in_place = self._keeps_codes and isinstance(self.rows, DenseRows)
        spans = threads.split(len(self), self.rows.shape[1] * (32 if is_in_place else _UNKEPT_WORK))
        return np.concatenate(threads.run(quantize, spans, self.rows.n_threads))

    def _scratch(self, candidates: np.ndarray) -> Scratch:
        scratch = self._scorer.scratch()
        scratch.candidates[: len(candidates)], scratch.candidates[len(candidates) :] = candidates, len(self.centers)
        return scratch


def has_dense_content(rows: Rows, chosen: np.ndarray) -> bool:
    """Whether shortlists serve. Storage does not count, so that a sparse matrix and its dense copy agree."""
    return not has_missing_values(rows) and not is_mostly_zero(rows, chosen)
