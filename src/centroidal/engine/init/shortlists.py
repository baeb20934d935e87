"""Training on wide rows: k-means++ and Hartigan's rule on bytes, with a shortlist of centres for each row.

A sample of the rows turns the seeds into rough means. One pass then scores every pair and lists each row's near
centres, and later passes look only at those. It gives up where bytes cannot tell the rows of a cluster apart.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from centroidal import progress
from centroidal.engine.init.plusplus import drawn_by
from centroidal.engine.lloyd.byte_scoring import ByteScorer, affords_codes
from centroidal.kernels.dense.shortlists import accept_seeds, choose_from_shortlists, list_nearest, move_to_means
from centroidal.kernels.filters.int8 import ByteView
from centroidal.kernels.filters.quantization import NORM, RESIDUAL
from centroidal.kernels.filters.scratch import FAR_ROW, Scratch
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.host import TILE
from centroidal.rows.dense import DenseRows
from centroidal.rows.labelled import members_of, order_by_label

_LISTED = 16
_PASSES = 3
_ROUGH_ROWS = 32  # for each centre
_PROBED_ROWS = 256
# Hubs are among this share of the weight that is nearest the middle, and have at most that share of the usual square.
_HUB_SHARE, _HUB_SQUARE = 0.005, 0.7
_HUB_WEIGHT = 1e-3
_REFINING_PASSES = 8
_SETTLED = 0.003  # of the rows, moved in a pass
_MAX_BLUR, _MAX_REFINING_BLUR = 0.02, 0.002  # the rows' squared residuals, as a share of the inertia
_UNKEPT_WORK = 2048  # It makes spans of about a million codes.
_SWEEP_COST = 16  # reading a row, in centres scored
# Above this k, a row is first placed in a region, and sees only the seeds near that.
_MAX_AT_ONCE, _SEEDS_PER_REGION = 4096, 64

Pairs = list[tuple[np.ndarray, np.ndarray]]  # rows, and the centres to score them against


def _spaced(n: int, count: int) -> np.ndarray:
    return (np.arange(count) * n // count).astype(np.int32)


class ShortlistTrainer:
    """Chosen rows as bytes, and their clusters. Codes that would outgrow half the input are made anew for each use."""

    def __init__(self, rows: DenseRows, chosen: np.ndarray, weights: np.ndarray, k: int) -> None:
        self._rows, self._chosen, self._k = rows, chosen, k
        self.weights = self._true_weights = weights / weights.mean()
        self._keeps_codes = affords_codes(rows.values, len(chosen), 0.5)
        self._scorer = ByteScorer(rows.values, k, rows.n_threads, self._keeps_codes, chosen)
        self._targets = self._scorer.targets_for(np.zeros((k, rows.shape[1]), rows.dtype))
        self._labels, self._squares = np.zeros(len(chosen), np.int32), np.empty(len(chosen), np.float32)
        self._shortlists, self._masses = np.empty((len(chosen), _LISTED), np.int32), np.ones(k)

    def train(self, init: str, rng: np.random.Generator) -> np.ndarray | None:
        """Centres, or None if bytes are too coarse for these rows."""
        k, facts, self.weights = self._k, self._facts(), self._true_weights
        if not facts[:, NORM].max() < FAR_ROW or len(seeds := self.seed(init, rng)) < k:
            return None
        pairs = self._regions(seeds) if k > _MAX_AT_ONCE else self._all_pairs(0, k)
        self._place(seeds)
        if k <= _MAX_AT_ONCE:
            self._move_to_rough_means(facts[:, NORM])
        self._cluster(k, pairs, _PASSES)
        return self._targets.centers.copy() if self._is_sharp(facts, _MAX_BLUR) else None

    def refine(self, centers: np.ndarray) -> np.ndarray:
        """Better centres than those of a search on a sample, or those very ones if bytes are too coarse."""
        k, facts = self._k, self._facts()
        if not facts[:, NORM].max() < FAR_ROW:
            return centers
        self._targets.centers[:], self._squares[:] = centers, np.inf
        self._scorer.prepare_centers(self._targets.centers)
        self._list(self._all_pairs(0, k))
        if not self._is_sharp(facts, _MAX_REFINING_BLUR):
            return centers
        for done in range(_REFINING_PASSES):
            self._update(k)
            before = self._labels.copy()
            if done == _REFINING_PASSES // 2:
                self._list(self._all_pairs(0, k))
                self._labels[:] = before  # Hartigan's rule must know which centre a row has drawn to itself.
            self._choose()
            if np.average(self._labels != before, weights=self.weights) < _SETTLED:
                break
        self._update(k)
        return self._targets.centers.copy()

    def _is_sharp(self, facts: np.ndarray, most_blur: float) -> bool:
        blur = np.square(facts[:, RESIDUAL], dtype=np.float64) * self.weights
        return blur.sum() < most_blur * (self._squares * self.weights).sum()

    @contextmanager
    def _coded(
        self, places: np.ndarray, *arrays: np.ndarray
    ) -> Iterator[tuple[ByteView, np.ndarray, list[np.ndarray]]]:
        """A view with the codes of the rows at `places`, their numbers in it, and `arrays` by those numbers."""
        if self._keeps_codes:
            yield self._scorer.view, places, list(arrays)
            return
        parts = [array[places] for array in arrays]
        yield self._scorer.view_of(self._chosen[places]), np.arange(len(places), dtype=places.dtype), parts
        for array, part in zip(arrays, parts, strict=True):
            array[places] = part

    def _spans(self, count: int, work: float, rows_each: float = 1, multiple: int = 1) -> list[tuple[int, int]]:
        """`work` is for each element of a row. Spans that make their own codes are short, as each thread holds some."""
        work = work if self._keeps_codes else max(work, _UNKEPT_WORK)
        return threads.split(count, self._rows.shape[1] * rows_each * work, multiple)

    def _facts(self) -> np.ndarray:
        def facts(start: int, stop: int) -> np.ndarray:
            return self._scorer.view_of(self._chosen[start:stop]).codes.facts

        if self._keeps_codes:
            return self._scorer.view.codes.facts
        return np.concatenate(threads.run(facts, self._spans(len(self._chosen), 1), self._rows.n_threads))

    def _move_to_rough_means(self, norms: np.ndarray) -> None:
        """One step on a sample, as lists of near seeds miss many of the near means.

        In a cloud of many dimensions, most rows are nearer the middle than any seed. Means will lie well inward, so
        rows choose among seeds moved halfway there. The few rows at the very middle are then hubs, near neighbours of
        many others (Radovanović, Nanopoulos and Ivanović, 2010). A centre of their own would be searched late, so they
        get next to no weight.
        """
        k, n, centers = self._k, len(norms), self._targets.centers
        probed, sample = _spaced(n, min(_PROBED_ROWS, n)), _spaced(n, min(_ROUGH_ROWS * k, n // 2))
        self._list([(probed, np.arange(k))])
        if np.median(self._squares[probed] - norms[probed]) > 0:
            self._scorer.prepare_centers((centers + self._scorer.view.rotation.origin) / 2)
            inner = np.flatnonzero(norms < _HUB_SQUARE * np.median(norms[probed]))
            inner, self.weights = inner[norms[inner].argsort(kind="stable")], self.weights.copy()
            self.weights[inner[self.weights[inner].cumsum() < _HUB_SHARE * n]] *= _HUB_WEIGHT
        self._list([(sample, np.arange(k))])
        self._update(k, sample)
        self._scorer.prepare_centers(centers)  # for the seeds that no row chose

    def _cluster(self, k: int, pairs: Pairs, passes: int) -> None:
        self._list(pairs)
        self._update(k)
        for done in range(passes):
            progress.report("searching", done, passes)
            self._choose()
            self._update(k)

    def _place(self, seeds: np.ndarray) -> None:
        def copy(start: int, stop: int) -> None:
            self._targets.centers[start:stop] = self._rows.dense(self._chosen[seeds[start:stop]])

        threads.run(copy, threads.split(len(seeds), 64 * self._rows.shape[1]), self._rows.n_threads)
        self._squares[:] = np.inf
        self._scorer.prepare_centers(self._targets.centers)

    def _all_pairs(self, first: int, last: int) -> Pairs:
        return [(np.arange(len(self._chosen), dtype=np.int32), np.arange(first, last))]

    def _regions(self, seeds: np.ndarray) -> Pairs:
        """The rows of each of some large clusters, and the seeds that have that cluster on their shortlists."""
        count = len(seeds) // _SEEDS_PER_REGION
        self._place(seeds[:count])
        self._cluster(count, self._all_pairs(0, count), passes=1)
        near = [np.unique(places // _LISTED) for places in members_of(self._shortlists[seeds].ravel(), count)]
        return [
            (rows.astype(np.int32), listed if len(listed) else np.arange(len(seeds)))
            for rows, listed in zip(members_of(self._labels, count), near, strict=True)
        ]

    def seed(self, init: str, rng: np.random.Generator) -> np.ndarray:
        """k-means++ by rejection sampling, which needs few passes over the rows. Fewer than k, if bytes show no more.

        Rows are proposed by their squares as last measured, and accepted by the share of that which is left. The
        squares are measured again when the proposals since have cost as much as that would.
        """
        n, k, weights = len(self._chosen), self._k, self.weights
        ranks = rng.exponential(size=n) / weights
        seeds = (np.argsort(ranks)[:k] if init == "random" else np.full(k, ranks.argmin())).astype(np.int32)
        self._place(seeds[:1])
        count, measured, spent = k if init == "random" else 1, 0, np.inf
        while count < k:
            if spent > n * (count - measured + _SWEEP_COST):
                if count == measured:
                    break
                self._list(self._all_pairs(measured, count))
                self._squares[seeds[:count]], measured, spent = 0, count, 0
                progress.report("seeding", count, k)
            proposals = drawn_by(self._squares * weights, min(2 * k, 4096), rng).astype(np.int32)
            thresholds = self._squares[proposals] * rng.random(len(proposals), np.float32)
            spent += len(proposals) * (count + _SWEEP_COST)
            if count > measured:  # All threads can do this much.
                self._list([(np.unique(proposals), np.arange(measured, count))])
                is_left = self._squares[proposals] > thresholds
                proposals, thresholds = proposals[is_left], thresholds[is_left]
            before, scratch = count, self._scratch(np.arange(k))
            with self._coded(proposals, self._chosen) as (view, own, (chosen,)):
                count = accept_seeds(view, chosen, own, thresholds, self._targets, count, seeds, scratch)
            if not self._keeps_codes:
                seeds[before:count] = proposals[seeds[before:count]]
            spent += len(proposals) * (count - before)
        return seeds[:count]

    def _scratch(self, candidates: np.ndarray) -> Scratch:
        scratch = self._scorer.scratch()
        scratch.candidates[: len(candidates)], scratch.candidates[len(candidates) :] = candidates, self._k
        return scratch

    def _list(self, pairs: Pairs) -> None:
        tasks = [
            (rows[start:stop], centers)
            for rows, centers in pairs
            if len(rows)
            for start, stop in self._spans(len(rows), (len(centers) + _SWEEP_COST) / 4, multiple=TILE)
        ]

        def score(number: int, _: int) -> None:
            rows, centers = tasks[number]
            with self._coded(rows, self._shortlists, self._labels, self._squares) as (view, own, state):
                list_nearest(view, self._targets, own, len(centers), *state, self._scratch(centers))

        threads.run(score, [(number, number + 1) for number in range(len(tasks))], self._rows.n_threads)

    def _choose(self) -> None:
        arrays, clusters = (
            (self.weights, self._shortlists, self._labels, self._squares),
            (self._masses, self._rows.spherical),
        )

        def choose(start: int, stop: int) -> None:
            with self._coded(np.arange(start, stop), *arrays) as (view, own, (weights, *state)):
                span = own[0], own[-1] + 1
                choose_from_shortlists(view, self._targets, *span, weights, *clusters, *state, self._scorer.new_row())

        threads.run(choose, self._spans(len(self._chosen), _LISTED), self._rows.n_threads)

    def _update(self, k: int, sample: np.ndarray | None = None) -> None:
        rows, labels = self._rows, self._labels if sample is None else self._labels[sample]
        members = order_by_label(labels, k)
        members = members if sample is None else sample[members].astype(members.dtype)
        edges = np.append(0, np.bincount(labels, minlength=k).cumsum())

        def move(start: int, stop: int) -> None:
            with self._coded(members[edges[start] : edges[stop]], self.weights) as (view, own, (weights,)):
                state = own, edges - edges[start], weights, rows.spherical, self._masses
                move_to_means(view, self._targets, start, stop, *state, self._scorer.new_row())

        threads.run(move, self._spans(k, 8, rows_each=len(labels) / k + 8), rows.n_threads)
