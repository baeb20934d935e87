"""The labels of rows in parts, as a rule from which any part can work out its own."""

import hashlib
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from centroidal.engine.lloyd.steps.choice import choose_step, filter_has_failed
from centroidal.engine.lloyd.steps.plain import PlainStep
from centroidal.partitioned.parts import Part
from centroidal.partitioned.stats import hashes_of

_TRACKER = "tracker"
_NO_ROWS = np.empty((0, 0))
_STATE_PER_ROW = 48  # bytes, besides half of the row's own
# Below this many multiply-adds for each row, a plain pass is quicker than writing bounds to disk and reading them.
_WORTH_SPILLING = 1 << 16


@dataclass(frozen=True, eq=False)
class Labelling:
    """Each row has the number of its nearest centre, except for those with certain hashes."""

    centers: np.ndarray
    key: bytes
    numbers: np.ndarray | None = None  # of the centres, if they are not 0, 1, 2, ...
    exceptions: tuple[np.ndarray, np.ndarray] | None = None  # rising hashes, and their labels

    @classmethod
    def nearest(cls, centers: np.ndarray) -> Self:
        return cls(centers, hashlib.sha256(centers.tobytes()).digest())

    @property
    def is_plain(self) -> bool:
        return self.numbers is None and self.exceptions is None

    def renumbered(self, numbers: np.ndarray) -> Self:
        numbers = numbers.astype(np.int32)
        exceptions = self.exceptions and (self.exceptions[0], numbers[self.exceptions[1]])
        return replace(self, numbers=numbers if self.numbers is None else numbers[self.numbers], exceptions=exceptions)


class Tracker:
    """A part's assignment step. It is kept between passes, so that its bounds go on pruning."""

    def __init__(self, algorithm: str, passes: int) -> None:
        self._algorithm, self._passes = algorithm, passes
        self._step: PlainStep | None = None
        self._key = b""
        self.n_distances = 0

    @classmethod
    def of(cls, part: Part, algorithm: str = "auto", passes: int = 1) -> "Tracker":
        tracker = part.recall(_TRACKER, take=True) or cls(algorithm, passes)
        tracker._algorithm, tracker._passes, tracker.n_distances = algorithm, passes, 0
        return tracker

    def keep(self, part: Part) -> None:
        if self._step:
            self._step.scorer.bind(_NO_ROWS)  # The rows may be mapped, and their pages must be given back.
        part.keep(_TRACKER, self)

    @property
    def saw_ties(self) -> bool:
        return self._step is not None and self._step.saw_ties

    def labels(self, part: Part, labelling: Labelling) -> np.ndarray:
        """The part's labels, in an array of their own."""
        if self._step is None or labelling.key != self._key:
            centers = np.array(labelling.centers)  # Dask hands over read-only arrays, which would compile anew.
            self._step = step = self._step_for(part, centers)
            self.n_distances -= step.n_distances
            step.assign(centers)
            self.n_distances += step.n_distances
            self._key = labelling.key
        labels = self._step.labels.copy() if labelling.numbers is None else labelling.numbers[self._step.labels]
        if labelling.exceptions:
            (moved, targets), hashes = labelling.exceptions, hashes_of(part.rows)
            places = np.searchsorted(moved[:-1], hashes)
            np.copyto(labels, targets[places], where=moved[places] == hashes)
        return labels

    def _step_for(self, part: Part, centers: np.ndarray) -> PlainStep:
        if self._step:
            self._step.scorer.bind(part.rows.values)
        fits = self._step is not None and self._step.scorer.k == len(centers)
        if self._step and fits and not filter_has_failed(self._step.scorer):
            return self._step
        values, algorithm = part.rows.values, self._algorithm
        has_room = part.store.room >= values.nbytes // 2 + _STATE_PER_ROW * len(values)
        if algorithm == "auto" and not has_room and centers.size < _WORTH_SPILLING:
            algorithm = "lloyd"
        self._step = None
        return choose_step(part.rows, centers, algorithm, self._passes, may_quantize=not fits)
