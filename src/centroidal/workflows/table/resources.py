"""What a run may use: how much memory, which disk, which cluster. That decides whether a file is streamed."""

import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from centroidal.arguments import thread_count
from centroidal.errors import InputError
from centroidal.files import folder_on_disk, is_writable
from centroidal.partitioned.budget import MemoryBudget
from centroidal.tables.io import sources
from centroidal.tables.io.vectors import shard_paths
from centroidal.tables.parsing.options import ReadOptions
from centroidal.targets import nearest_existing
from centroidal.targets.claims import UNFINISHED, UNFINISHED_FILES
from centroidal.wording import option
from centroidal.working_folders import PRIVATE

if TYPE_CHECKING:
    from centroidal.tables.chunks import Chunks

_USABLE = 0.6  # of the budget. Python and its libraries take the rest
_MAX_GROWTH = 1000  # from a text file, even a gzipped one, to the memory that its fit takes
_TEXT_COPIES = 4  # of one column at a time, while it is split into cells and searched for its meaning
_CHUNKS_IN_BUDGET, _CHUNK_BYTES = 256, (1 << 18, 10**9 // 256)  # Budgets from 1 GB cut alike, and give the same bits.
_STORED_FACTOR = 4  # Cells that need no parsing can come in larger chunks.
_READER_BYTES = 400 * 10**6
_WHOLE_PROCESS = 10**9  # Smaller budgets leave out Python and its libraries.
_PAGE_COPIES = 3  # A Parquet page is held as stored and as decoded, beside all else.
_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Resources:
    budget: MemoryBudget
    is_stated: bool  # whether the user set the budget
    n_threads: int
    scratch: Path | None = None
    scheduler: str | None = None
    out: Path | None = None  # Without `scratch`, working files go beside it or, if it is None, in the temporary folder.

    @classmethod
    def of(
        cls,
        memory: str | int | None,
        n_threads: int | None,
        scratch: Path | None = None,
        scheduler: str | None = None,
        out: Path | None = None,
    ) -> Self:
        budget = MemoryBudget.of(memory)
        if scratch is not None and not is_writable(scratch):
            raise InputError(f"{option('scratch')} must be a writable folder, and {scratch} is not.")
        return cls(budget, memory is not None, thread_count(n_threads), scratch, scheduler, out)

    def must_stream(self, file: Path, options: ReadOptions) -> bool:
        """A pipe or a query has no size, so it is streamed if a budget was stated."""
        from centroidal.tables.size import estimate_size  # A bare fit needs no reader of tables.

        if self.scheduler is not None:
            return True
        if file == sources.STANDARD_INPUT or file.is_fifo() or options.query is not None:
            return self.is_stated
        is_small = file.is_file() and file.stat().st_size * _MAX_GROWTH < self.budget.total
        if is_small or (size := estimate_size(file, options)) is None:
            return False
        working = 6 * size.rows * size.columns + max(64 * size.rows, _TEXT_COPIES * size.text_bytes)
        return size.memory_bytes + working > _USABLE * self.budget.total

    def chunks(self, file: Path, options: ReadOptions) -> AbstractContextManager["Chunks"]:
        from centroidal.tables.chunks import open_chunks
        from centroidal.tables.io.reading import parquet_parts

        size = min(max(self.budget.total // _CHUNKS_IN_BUDGET, _CHUNK_BYTES[0]), _CHUNK_BYTES[1])
        if sources.is_array_file(file) or shard_paths(file) or parquet_parts(file, options) is not None:
            size *= _STORED_FACTOR
        n_readers = min(self.n_threads, max(1, self.budget.total // _READER_BYTES))
        return open_chunks(
            file,
            options,
            size,
            self.working_folder(),
            n_readers,
            max(self.budget.total, _WHOLE_PROCESS) / _PAGE_COPIES,
        )

    def working_folder(self, workspace: "Workspace | None" = None) -> Path:
        """Files that have a name go in the `workspace`, so that what a kill leaves is in one place."""
        wanted = [workspace.files] if workspace else [nearest_existing(self.out)] if self.out else []
        return self.scratch or folder_on_disk(*wanted)

    @contextmanager
    def client(self) -> Iterator[Any]:
        """A client of the cluster, or None."""
        if self.scheduler is None:
            yield None
            return
        try:
            from distributed import Client

            from centroidal.rows.cluster_watch import ClusterWatch
        except ImportError:
            raise InputError(f"{option('scheduler')} needs Dask. Install centroidal[dask].") from None
        try:
            client = Client(self.scheduler, timeout=_CONNECT_SECONDS)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot reach a Dask scheduler at {self.scheduler}: {error}") from None
        try:
            if not ClusterWatch(client).workers():
                raise InputError(f"The cluster at {self.scheduler} has no workers. Start some with: dask worker")
            yield client
        finally:
            with suppress(OSError):  # A lost scheduler does not answer the goodbye.
                client.close(timeout=_CONNECT_SECONDS)


@dataclass(frozen=True)
class Workspace:
    """The folder of an out-of-core fit in progress. After a fault or a kill it keeps the checkpoint."""

    path: Path
    resumes: bool  # whether there is an earlier fit, and the user wants it to go on

    @classmethod
    def of(cls, results: Path, resume: bool) -> Self:
        """Beside the results' folder, or inside it if it exists: always on its disk."""
        results = results.resolve()
        places = [
            folder / ("+".join(results.relative_to(folder).parts or [results.name]) + UNFINISHED)
            for folder in (results, *results.parents)
            if folder.is_dir()
        ]
        # An earlier fit may have begun when fewer of the folders existed.
        earlier = next(filter(os.path.isdir, places), None)
        return cls(earlier or places[0], resume and earlier is not None)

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

    def earlier_budget(self) -> MemoryBudget | None:
        """The budget cuts the rows, so a resumed fit needs the same one to give the same bits."""
        with suppress(OSError, ValueError):
            return MemoryBudget.of(int(self._budget.read_text()))
        return None

    @contextmanager
    def entered(self, budget: MemoryBudget) -> Iterator[None]:
        """The caller's claim on the results' folder keeps other fits out."""
        self.path.mkdir(PRIVATE, exist_ok=True)
        try:
            shutil.rmtree(self.files, ignore_errors=True)  # what a killed fit left
            if not self.resumes:
                self.checkpoint.unlink(missing_ok=True)
            self.files.mkdir()
            self._budget.write_text(str(budget.total))
            yield
            self.checkpoint.unlink(missing_ok=True)
        finally:
            shutil.rmtree(self.files if self.checkpoint.exists() else self.path, ignore_errors=True)
