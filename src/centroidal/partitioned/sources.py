"""Parts from a .npy file, from an array that lies on disk, or from chunks, which are written to a spool once."""

import mmap
import os
from collections.abc import Iterable
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from centroidal.arguments import thread_count
from centroidal.errors import InputError, InputTypeError
from centroidal.files import StrPath
from centroidal.partitioned.budget import MemoryBudget
from centroidal.partitioned.parts import Layout, Parts
from centroidal.partitioned.store import Scratch
from centroidal.progress import Event, Meter
from centroidal.rows.blocks import block_weights, located
from centroidal.rows.checks import as_stored_matrix, compute_dtype, is_read_in_place, is_real, shared_mapping


@dataclass(frozen=True)
class _Stored:
    """An array in a file. It is mapped anew for each use, so that its pages leave memory when that ends."""

    path: Path
    offset: int
    dtype: np.dtype
    shape: tuple[int, ...]
    order: Literal["C", "F"]
    stamp: tuple[int, int]

    def __getitem__(self, rows: Any) -> np.ndarray:
        try:
            if _stamp(self.path) != self.stamp:
                raise InputError(f"{self.path} changed while it was being read. Run again once it is complete.")
            return np.memmap(self.path, self.dtype, "r", self.offset, self.shape, self.order)[rows]
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error.strerror or error}.") from error


@dataclass(frozen=True, eq=False)
class _Muted:
    """One piece's weights, with those of its rows at `places` set to zero."""

    given: Any
    places: np.ndarray

    def __getitem__(self, rows: slice) -> np.ndarray:
        weights = np.ones(rows.stop - rows.start) if self.given is None else np.array(self.given[rows], np.float64)
        weights[self.places] = 0
        return weights


def _stamp(path: Path) -> tuple[int, int]:
    status = os.stat(path)
    return status.st_size, status.st_mtime_ns


@dataclass(frozen=True, eq=False)
class Slice:
    """Some rows of anything that can be sliced."""

    values: Any
    weights: Any
    rows: slice
    place: str
    first_row: int

    def __len__(self) -> int:
        return self.rows.stop - self.rows.start

    @property
    def travels(self) -> bool:
        """Whether another process can read it, given only its description."""
        weights = self.weights.given if isinstance(self.weights, _Muted) else self.weights
        return isinstance(self.values, _Stored) and (weights is None or isinstance(weights, _Stored))

    def read(self) -> tuple[Any, Any]:
        weights = self.weights
        return self.values[self.rows], weights if weights is None or np.isscalar(weights) else weights[self.rows]

    def release(self) -> None:
        for array in (self.values, self.weights):
            if (mapping := shared_mapping(array)) is not None:
                # From the start, as the system also maps pages around the ones that are asked for.
                start = np.frombuffer(mapping, np.uint8).ctypes.data
                high = np.lib.array_utils.byte_bounds(array[self.rows])[1]
                with suppress(AttributeError, OSError):  # not on Windows, nor for locked pages
                    mapping.madvise(mmap.MADV_DONTNEED, 0, high - start if array.strides[0] > 0 else len(mapping))


def _slices(values: Any, weights: Any, budget: MemoryBudget, place: str, first_row: int = 0) -> list[Slice]:
    n, d = values.shape
    row_bytes, is_in_order = d * values.dtype.itemsize, getattr(values, "order", "C") == "C"
    if isinstance(values, np.ndarray):
        row_bytes, is_in_order = max(row_bytes, abs(values.strides[0])), values.flags.c_contiguous
    is_as_needed = is_in_order and is_read_in_place(values.dtype)
    row_bytes = max(row_bytes, 4 * d)  # Narrow rows are cut as their float32 copy is, and so give the same bits.
    size = budget.part_rows(row_bytes if is_as_needed else row_bytes + 8 * d)
    return [Slice(values, weights, slice(at, min(at + size, n)), place, first_row + at) for at in range(0, n, size)]


def with_room_for(parts: Parts, answer_bytes: int) -> Parts:
    """The same rows in smaller parts, so that an answer of so many bytes for each row fits too."""
    size, finer = parts.budget.part_rows(parts.layout.row_bytes + answer_bytes), copy(parts)
    finer.pieces = [
        replace(
            piece, rows=slice(at, min(at + size, piece.rows.stop)), first_row=piece.first_row + at - piece.rows.start
        )
        for piece in parts.pieces
        for at in range(piece.rows.start, piece.rows.stop, size)
    ]
    return finer


def without_rows(parts: Parts, numbers: np.ndarray) -> Parts:
    """The parts of a file or a spool, in which the rows with these numbers count for nothing."""
    pieces = []
    for piece in parts.pieces:
        own = numbers[(numbers >= piece.first_row) & (numbers < piece.first_row + len(piece))] - piece.first_row
        pieces.append(replace(piece, weights=_Muted(piece.weights, own)) if len(own) else piece)
    return Parts(pieces, parts.layout, parts.budget, parts.n_threads, parts.scratch)


def layout_of(values: Any) -> Layout:
    if len(values.shape) != 2 or not values.shape[1]:
        raise InputError(f"X must be a 2D array of rows by columns, but its shape is {values.shape}.")
    if not is_real(values.dtype):
        raise InputTypeError(f"X holds values of type {values.dtype}, not real numbers. Convert them first.")
    return Layout(values.shape[1], compute_dtype(values.dtype))


def _weights_for(n: int, weights: Any) -> Any:
    if weights is None or np.isscalar(weights):
        return weights
    weights = weights if hasattr(weights, "chunks") else np.asanyarray(weights)
    if weights.shape != (n,):
        raise InputError(f"sample_weight has shape {weights.shape}. Give one weight for each of the {n} rows.")
    return weights


def from_array(
    X: Any,
    sample_weight: Any = None,
    *,
    memory: Any = None,
    n_threads: int | None = None,
    scratch: StrPath | None = None,
) -> Parts:
    """A memory-mapped array, or any other with `shape`, `dtype` and slices, such as those of HDF5 and Zarr."""
    layout, budget = layout_of(X), MemoryBudget.of(memory)
    pieces = _slices(X, _weights_for(X.shape[0], sample_weight), budget, str(getattr(X, "filename", None) or ""))
    return Parts(pieces, layout, budget, thread_count(n_threads), Scratch(scratch))


def from_npy(
    path: StrPath,
    sample_weight: Any = None,
    *,
    memory: Any = None,
    n_threads: int | None = None,
    scratch: StrPath | None = None,
) -> Parts:
    """A .npy file of rows by columns. Working files go in the folder `scratch`, by default the temporary one."""
    try:
        stamp, mapped = _stamp(Path(path)), np.lib.format.open_memmap(path, "r")
    except (OSError, ValueError, EOFError) as error:
        reason = getattr(error, "strerror", None) or f"it is damaged, or no .npy file of numbers ({error})"
        raise InputError(f"Cannot read {path}: {reason}.") from error
    with located(str(path)):
        layout, budget = layout_of(mapped), MemoryBudget.of(memory)
    order: Literal["C", "F"] = "C" if mapped.flags.c_contiguous else "F"
    stored = _Stored(Path(path).absolute(), mapped.offset, mapped.dtype, mapped.shape, order, stamp)
    pieces = _slices(stored, _weights_for(len(mapped), sample_weight), budget, str(path))
    return Parts(pieces, layout, budget, thread_count(n_threads), Scratch(scratch))


def from_chunks(
    chunks: Iterable[Any],
    *,
    memory: Any = None,
    n_threads: int | None = None,
    scratch: StrPath | None = None,
    unit: str = "chunk",
    stage: str | None = "reading",
) -> Parts:
    """Arrays or data frames, or pairs of such rows and their weights. They are read once, and spooled to disk.

    Progress is reported as `stage`, unless that is None.
    """
    budget, folder = MemoryBudget.of(memory), Scratch(scratch)
    try:
        spool = _Spool(folder, stage)
        for number, chunk in enumerate(chunks):
            with located(f"{unit} {number}"):
                spool.add(*(chunk if isinstance(chunk, tuple) and len(chunk) == 2 else (chunk, None)))
        return Parts(spool.pieces(budget), spool.layout, budget, thread_count(n_threads), folder)
    except BaseException:
        folder.close()
        raise


@dataclass
class _Run:
    """Chunks of one kind that came in a row, end to end in one file."""

    dtype: np.dtype
    values: Path
    weights: Path | None
    n: int = 0


class _Spool:
    def __init__(self, scratch: Scratch, stage: str | None) -> None:
        self._scratch, self._meter = scratch, Meter(Event(stage), None) if stage else None
        self._runs: list[_Run] = []
        self.layout = Layout(0, np.dtype(np.float32))

    def add(self, chunk: Any, weights: Any) -> None:
        if getattr(chunk, "shape", ())[:1] == (0,):
            return
        values = as_stored_matrix(chunk)
        weights = block_weights(weights, len(values))
        self._check_columns(chunk, values)
        run = self._runs[-1] if self._runs else None
        if run and (run.weights is None) != (weights is None):
            raise InputError("Some chunks have weights and others do not. Give weights with all of them, or none.")
        with self._scratch.writing(f"rows-{len(self._runs)}") as path:
            if not run or run.dtype != values.dtype:
                run = _Run(values.dtype, path, None if weights is None else path.with_suffix(".weights"))
                self._runs.append(run)
            for target, array in ((run.values, values), (run.weights, weights)):
                if target and array is not None:
                    with target.open("ab") as file:
                        file.write(np.ascontiguousarray(array).data)
        run.n += len(values)
        if self._meter:
            self._meter.add(len(values))

    def _check_columns(self, chunk: Any, values: np.ndarray) -> None:
        names = tuple(chunk.columns) if hasattr(chunk, "columns") else None
        known = self.layout if self._runs else Layout(values.shape[1], np.dtype(np.float32), names)
        if values.shape[1] != known.width:
            raise InputError(f"It has {values.shape[1]} columns, and earlier chunks have {known.width}.")
        if names and known.names and names != known.names:
            raise InputError("Its columns differ from those of earlier chunks, in their names or their order.")
        self.layout = known._replace(dtype=np.result_type(known.dtype, compute_dtype(values.dtype)))

    def pieces(self, budget: MemoryBudget) -> list[Slice]:
        if not self._runs:
            raise InputError("The chunks hold no rows. An iterator can be read only once: make a new one.")
        pieces: list[Slice] = []
        for run in self._runs:
            values = _Stored(run.values, 0, run.dtype, (run.n, self.layout.width), "C", _stamp(run.values))
            weights = run.weights and _Stored(run.weights, 0, np.dtype(float), (run.n,), "C", _stamp(run.weights))
            pieces += _slices(values, weights, budget, "", sum(map(len, pieces)))
        return pieces
