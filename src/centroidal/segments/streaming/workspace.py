"""The folder of a fit in progress. After a fault or a kill it keeps the checkpoint, for --resume."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from centroidal.errors import InputError
from centroidal.scale.budget import Budget
from centroidal.targets import nearest_existing


@dataclass(frozen=True)
class Workspace:
    path: Path

    @classmethod
    def of(cls, results: Path) -> Self:
        """Beside the results' folder, or inside it if it exists: always on its disk."""
        return cls(nearest_existing(results) / f"{results.absolute().name}.centroidal-unfinished")

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.npz"

    @property
    def files(self) -> Path:
        """All that a later run has no use for."""
        return self.path / "files"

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
        self.path.mkdir(mode=0o700, exist_ok=True)
        with self._budget.open("a") as note:
            if sys.platform != "win32":
                import fcntl

                try:
                    fcntl.flock(note, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    raise InputError(f"Another fit is at work in {self.path}. Choose another place with -o.") from None
                except OSError:
                    pass  # Some network disks have no locks.
            try:
                shutil.rmtree(self.files, ignore_errors=True)  # what a killed fit left
                if not resume:
                    self.checkpoint.unlink(missing_ok=True)
                self.files.mkdir()
                self._budget.write_text(str(budget.total))
                yield
                self.checkpoint.unlink(missing_ok=True)
            finally:
                note.close()
                shutil.rmtree(self.files if self.checkpoint.exists() else self.path, ignore_errors=True)
