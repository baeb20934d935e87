"""Checkpoints: a fit's state between two passes, in a file of plain arrays that is replaced whole or not at all."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from numbers import Integral
from pathlib import Path
from time import monotonic
from typing import Any, Protocol, cast
from zipfile import BadZipFile

import numpy as np

from centroidal.engine.dataset import Dataset
from centroidal.engine.init.seeding import given_centers
from centroidal.engine.lloyd.driver import Partition
from centroidal.engine.options import KMeansOptions
from centroidal.engine.result import KMeansResult
from centroidal.errors import InputError
from centroidal.files import StrPath, atomic_write

_FORMAT = "centroidal checkpoint 1"
_WORK_PER_WRITE = 20  # so that writing takes at most a twentieth of the time
_RESULT_ARRAYS = ("centers", "labels", "sizes", "history")
_RESULT_VALUES = ("inertia", "n_iter", "stop_reason", "n_distances")


@dataclass
class FitState:
    """How far a fit has come."""

    starts: list[np.ndarray]  # of the runs that have not ended
    exact_inertia: float | None = None  # if the only start is the optimum
    best: KMeansResult | None = None  # among those that have
    has_ties: bool = False  # in that
    run: dict[str, np.ndarray] = field(default_factory=dict)  # the first of `starts`, after some passes
    is_trained: bool = False  # then `starts` need no passes


class Resumable(Protocol):
    """A partition that can be taken up again between two passes."""

    def state(self) -> dict[str, np.ndarray] | None: ...

    def restore(self, state: dict[str, np.ndarray]) -> None: ...


def _identity(data: Dataset, k: int, options: KMeansOptions) -> dict[str, Any]:
    """What the result depends on, by the name under which a difference is reported."""
    assert data.digest is not None
    init, seed, passes = options.init, options.random_state, options.for_passes()
    if options.has_centers:
        init = hashlib.sha256(given_centers(init, data, k).tobytes()).hexdigest()
    return {
        "the rows or their weights": [*data.shape, data.dtype.name, data.digest],
        "init": init if isinstance(init, str) else "function",
        "random_state": int(seed) if isinstance(seed, Integral) else None,
        "k": k,
        "n_init": options.n_starts,
        **{name: getattr(options, name) for name in ("effort", "metric", "on_empty")},
        **{name: float(getattr(passes, name)) for name in ("max_iter", "tol", "inertia_tol")},
    }


class Checkpoint:
    """Without a `path` it does nothing."""

    def __init__(self, path: StrPath | None, data: Dataset, k: int, options: KMeansOptions) -> None:
        self._path, self._due = path, 0.0
        self._identity = {} if path is None else _identity(data, k, options)

    def follow(self, partition: Partition, state: FitState) -> Callable[[np.ndarray, list[float]], None] | None:
        """Bring a new partition to where `state` left its run, and return what saves it between passes."""
        if self._path is None:
            return None
        resumable = cast(Resumable, partition)
        if state.run:
            resumable.restore(state.run)

        def save(centers: np.ndarray, history: list[float]) -> None:
            if run := resumable.state():
                self.save(replace(state, run=run | {"centers": centers, "history": np.array(history)}), if_due=True)

        return save

    def save(self, state: FitState, if_due: bool = False) -> None:
        began = monotonic()
        if self._path is None or (if_due and began < self._due):
            return
        notes = {"format": _FORMAT, "identity": self._identity, "exact": state.exact_inertia, "ties": state.has_ties}
        notes["is_trained"] = state.is_trained
        arrays: dict[str, Any] = {"starts": np.array(state.starts)}
        arrays |= {f"run.{name}": array for name, array in state.run.items()}
        if state.best:
            notes["best"] = {name: getattr(state.best, name) for name in _RESULT_VALUES}
            arrays |= {f"best.{name}": getattr(state.best, name) for name in _RESULT_ARRAYS}
        with atomic_write(self._path) as file:
            np.savez(file, notes=json.dumps(notes), **arrays)
        self._due = began + _WORK_PER_WRITE * (monotonic() - began) if if_due else 0.0

    def load(self) -> FitState | None:
        if self._path is None or not Path(self._path).exists():
            return None
        try:
            with open(self._path, "rb") as file, np.lib.npyio.NpzFile(file) as archive:
                notes = json.loads(str(archive["notes"]))
                if notes["format"] != _FORMAT:
                    raise ValueError("another format")
                state = FitState(list(archive["starts"]), notes.get("exact"), None, notes["ties"])
                state.is_trained = notes.get("is_trained", False)
                state.run = {name[4:]: archive[name] for name in archive if name.startswith("run.")}
                if "best" in notes:
                    arrays: dict[str, Any] = {name: archive[f"best.{name}"] for name in _RESULT_ARRAYS}
                    state.best = KMeansResult(**notes["best"], **arrays)
        except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
            raise InputError(
                f"{self._path} is damaged, or is no checkpoint of this release. Remove it, or name another file."
            ) from error
        if others := [name for name, value in self._identity.items() if notes["identity"].get(name) != value]:
            raise InputError(
                f"{self._path} is the checkpoint of another fit, which differs in: {', '.join(others)}. Repeat that "
                "fit, or remove the file to start afresh."
            )
        return state
