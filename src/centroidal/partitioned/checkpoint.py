"""A fit's state between two passes, in a file of plain arrays that is replaced whole or not at all."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from time import monotonic
from typing import Any
from zipfile import BadZipFile

import numpy as np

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
    is_exact: bool = False
    best: KMeansResult | None = None  # among those that have
    has_ties: bool = False  # in that
    run: dict[str, np.ndarray] = field(default_factory=dict)  # the first of `starts`, after some passes


class Checkpoint:
    """`identity` is what the result depends on, by the name under which a difference is reported."""

    def __init__(self, path: StrPath | None, identity: dict[str, Any]) -> None:
        self._path, self._identity, self._due = path, identity, 0.0

    def save(self, state: FitState, if_due: bool = False) -> None:
        began = monotonic()
        if self._path is None or (if_due and began < self._due):
            return
        notes = {"format": _FORMAT, "identity": self._identity, "is_exact": state.is_exact, "ties": state.has_ties}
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
                state = FitState(list(archive["starts"]), notes["is_exact"], None, notes["ties"])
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
