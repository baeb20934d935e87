"""What a command may use: how much memory, which disk, which cluster. That decides whether a file is streamed."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from centroidal.arguments import thread_count
from centroidal.errors import InputError
from centroidal.files import folder_on_disk, is_writable
from centroidal.partitioned.budget import Budget
from centroidal.tables.chunks import Chunks, open_chunks
from centroidal.tables.io import sources
from centroidal.tables.io.reading import parquet_parts
from centroidal.tables.parsing.options import ReadOptions
from centroidal.tables.size import estimate_size
from centroidal.wording import option

_USABLE = 0.6  # of the budget. Python and its libraries take the rest
_MAX_GROWTH = 1000  # from a text file, even a gzipped one, to the memory that its fit takes
_CHUNKS_IN_BUDGET, _CHUNK_BYTES = 256, (1 << 18, 10**9 // 256)  # Budgets from 1 GB cut alike, and give the same bits.
_STORED_FACTOR = 4  # Cells that need no parsing can come in larger chunks.
_READER_BYTES = 400 * 10**6
_WHOLE_PROCESS = 10**9  # Smaller budgets leave out Python and its libraries.
_COLUMN_COPIES = 3  # A Parquet column is held as stored and as decoded, beside all else.
_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Resources:
    budget: Budget
    is_stated: bool  # whether the user set the budget
    n_threads: int
    scratch: Path | None = None
    scheduler: str | None = None

    @classmethod
    def of(cls, memory: str | None, n_threads: int | None, scratch: Path | None, scheduler: str | None = None) -> Self:
        budget = Budget.of(memory)
        if scratch is not None and not is_writable(scratch):
            raise InputError(f"{option('scratch')} must be a writable folder, and {scratch} is not.")
        return cls(budget, memory is not None, thread_count(n_threads), scratch, scheduler)

    def must_stream(self, file: Path, options: ReadOptions) -> bool:
        """A pipe has no size, so it is streamed if a budget was stated."""
        if self.scheduler is not None:
            return True
        if file == sources.STANDARD_INPUT or file.is_fifo():
            return self.is_stated
        is_small = file.is_file() and file.stat().st_size * _MAX_GROWTH < self.budget.total
        if is_small or (size := estimate_size(file, options)) is None:
            return False
        return size.memory_bytes + size.rows * (6 * size.columns + 64) > _USABLE * self.budget.total

    def chunks(self, file: Path, options: ReadOptions, scratch: Path) -> AbstractContextManager[Chunks]:
        size = min(max(self.budget.total // _CHUNKS_IN_BUDGET, _CHUNK_BYTES[0]), _CHUNK_BYTES[1])
        if sources.is_array_file(file) or parquet_parts(file, options) is not None:
            size *= _STORED_FACTOR
        n_readers = min(self.n_threads, max(1, self.budget.total // _READER_BYTES))
        return open_chunks(
            file, options, size, scratch, n_readers, max(self.budget.total, _WHOLE_PROCESS) / _COLUMN_COPIES
        )

    def scratch_near(self, wanted: Path) -> Path:
        return self.scratch or folder_on_disk(wanted)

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
