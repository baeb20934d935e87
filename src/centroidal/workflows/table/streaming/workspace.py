"""The folder of a fit in progress. After a fault or a kill it keeps the checkpoint, for --resume."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from centroidal.partitioned.budget import Budget
from centroidal.targets.claims import UNFINISHED, UNFINISHED_FILES
from centroidal.working_folders import PRIVATE


@dataclass(frozen=True)
class Workspace:
    path: Path

    @classmethod
    def of(cls, results: Path) -> Self:
        """Beside the results' folder, or inside it if it exists: always on its disk."""
        results = results.resolve()
        places = [
            folder / ("+".join(results.relative_to(folder).parts or [results.name]) + UNFINISHED)
            for folder in (results, *results.parents)
            if folder.is_dir()
        ]
        # An earlier fit may have begun when fewer of the folders existed.
        return cls(next(filter(os.path.isdir, places), places[0]))

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.npz"

    @property
    def files(self) -> Path:
        """All that a later run has no use for."""
        return self.path / UNFINISHED_FILES

    @property
    def _budget(self) -> Path:
        return self.path / "memory"

    def earlier_budget(self) -> Budget | None:
        """The budget cuts the rows, so a resumed fit needs the same one to give the same bits."""
        with suppress(OSError, ValueError):
            return Budget.of(int(self._budget.read_text()))
        return None

    @contextmanager
    def entered(self, budget: Budget, resume: bool) -> Iterator[None]:
        """The caller's claim on the results' folder keeps other fits out."""
        self.path.mkdir(PRIVATE, exist_ok=True)
        try:
            shutil.rmtree(self.files, ignore_errors=True)  # what a killed fit left
            if not resume:
                self.checkpoint.unlink(missing_ok=True)
            self.files.mkdir()
            self._budget.write_text(str(budget.total))
            yield
            self.checkpoint.unlink(missing_ok=True)
        finally:
            shutil.rmtree(self.files if self.checkpoint.exists() else self.path, ignore_errors=True)
