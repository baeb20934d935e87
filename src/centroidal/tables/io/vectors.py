"""Files of vectors, mapped into memory: .npy, .fvecs and safetensors, alone or as the shards of a folder or a glob."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from centroidal.errors import InputError
from centroidal.tables.io.sources import blamed_on, input_files, is_array_file, mapped_array, names_many
from centroidal.tables.parsing.options import ReadOptions
from centroidal.wording import listed, option, quoted

ARRAY_RESULTS = ("centers.npy", "labels.npy")
VECTOR_COLUMN = "vector"
MIN_WIDTH = 64  # from which the columns of a .npy file are taken to have no meaning one by one

_PROBE_CELLS = 1 << 18


class Shard(NamedTuple):
    """`read` maps the file anew for each span of rows, so that their pages leave memory with them."""

    path: Path
    shape: tuple[int, ...]
    dtype: np.dtype
    read: Callable[[slice], np.ndarray]


def _npy(path: Path, tensor: str | None) -> Shard:
    whole = mapped_array(path)
    return Shard(path, whole.shape, whole.dtype, lambda rows: mapped_array(path)[rows])


def _fvecs(path: Path, tensor: str | None) -> Shard:
    """Each vector is its length as an int32, and then so many float32."""
    size = path.stat().st_size
    width = int(np.fromfile(path, "<i4", 1)[0]) if size >= 4 else 0
    if width < 1 or size % (4 * width + 4):
        raise InputError("It is cut short, or is no .fvecs file of vectors of one length.")

    def read(rows: slice) -> np.ndarray:
        records = np.memmap(path, "<i4", "r").reshape(-1, width + 1)[rows]
        if (records[:, 0] != width).any():
            raise InputError("Its vectors differ in length, so they cannot be compared.")
        return records[:, 1:].view("<f4")

    return Shard(path, (size // (4 * width + 4), width), np.dtype("<f4"), read)


def _safetensors(path: Path, tensor: str | None) -> Shard:
    import ml_dtypes  # noqa: F401  It teaches NumPy bfloat16, which safetensors asks for by name.
    from safetensors import SafetensorError, safe_open

    def read(rows: slice) -> np.ndarray:
        try:
            with safe_open(path, "numpy") as file:
                values = file.get_slice(name)[rows]
        except (SafetensorError, AttributeError, TypeError) as error:
            raise InputError(f"Cannot read the tensor {quoted(name)}: {error}. Save it as float32.") from None
        return values if values.dtype.kind != "V" else values.astype(np.float32)

    try:
        with safe_open(path, "numpy") as file:
            names = file.keys()
            shapes = {name: tuple(file.get_slice(name).get_shape()) for name in names}
    except SafetensorError as error:
        raise InputError(f"It is damaged, or is no safetensors file: {error}.") from None
    matrices = [name for name, shape in shapes.items() if len(shape) == 2]
    if not matrices:
        raise InputError("It holds no tensor of rows and columns.")
    if (name := tensor or matrices[0]) not in matrices or (tensor is None and len(matrices) > 1):
        known = listed([f"{quoted(own, 80)} ({shapes[own][0]:,} x {shapes[own][1]:,})" for own in matrices])
        raise InputError(f"Name one of its tensors of rows and columns with {option('tensor')}: {known}.")
    return Shard(path, shapes[name], read(slice(0, 1)).dtype if all(shapes[name]) else np.dtype(np.float32), read)


_READERS = {".npy": _npy, ".fvecs": _fvecs, ".safetensors": _safetensors}


def shard_paths(source: Path) -> list[Path]:
    """The files, if `source` can only stand for vectors. One .npy file may also be a table."""
    if not names_many(source):
        return [source] if source.suffix.lower() in _READERS.keys() - {".npy"} else []
    files = input_files(source)
    if any(file.suffix.lower() == ".parquet" for file in files):
        return []
    files = [file for file in files if not (file.name in ARRAY_RESULTS and file.with_name("model.json").exists())]
    return [file for file in files if file.suffix.lower() in _READERS]


def is_wide_array(path: Path) -> bool:
    """One with missing values in its first rows is a table, whose cells can be imputed."""
    if not is_array_file(path):
        return False
    with blamed_on(path):
        array = mapped_array(path)
    if array.ndim != 2 or array.shape[1] < MIN_WIDTH or array.dtype.kind not in "iuf":
        return False
    return bool(np.isfinite(array[: max(1, _PROBE_CELLS // array.shape[1])]).all())


@dataclass(frozen=True, eq=False)
class VectorFiles:
    """The rows of one shard after another. Like an array, it has a shape and a type, and gives spans of rows."""

    shards: list[Shard]

    @classmethod
    def of(cls, source: Path, options: ReadOptions) -> Self | None:
        """None if `source` is a table."""
        paths = shard_paths(source)
        if options.tensor is not None and not any(path.suffix.lower() == ".safetensors" for path in paths):
            raise InputError(f"{source} is no safetensors file, so it has no tensors. Leave out {option('tensor')}.")
        if not paths and options.vector_column and is_array_file(source):
            with blamed_on(source):
                paths = [source] if mapped_array(source).ndim == 2 else []
        if not paths:
            return None
        if len(kinds := {path.suffix.lower(): path for path in paths}) > 1:
            raise InputError(
                f"{source} has files of several formats, such as {listed([*map(str, kinds.values())])}, which may hold"
                " the same vectors. Choose one with a pattern, such as '*.npy'."
            )
        shards = [_opened(path, options.tensor) for path in paths]
        if other := next((shard for shard in shards if shard.shape[1] != shards[0].shape[1]), None):
            raise InputError(
                f"{other.path} has vectors of {other.shape[1]:,} numbers, and {shards[0].path} of"
                f" {shards[0].shape[1]:,}. Choose the files of one kind with a pattern."
            )
        if not (shards := [shard for shard in shards if shard.shape[0]]):
            raise InputError(f"{source} holds no vectors.")
        return cls(shards)

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum([0, *(shard.shape[0] for shard in self.shards)])

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), self.shards[0].shape[1]

    @cached_property
    def dtype(self) -> np.dtype:
        return np.result_type(*{shard.dtype for shard in self.shards})

    @property
    def row_bytes(self) -> int:
        """As floats."""
        return self.shape[1] * np.result_type(self.dtype, np.float32).itemsize

    @property
    def notes(self) -> list[str]:
        first, last = (os.path.basename(self.shards[at].path) for at in (0, -1))
        return [f"Numbered the rows through {len(self.shards):,} files, from {first} to {last}."] * (
            len(self.shards) > 1
        )

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __getitem__(self, rows: slice) -> np.ndarray:
        start, stop, _ = rows.indices(len(self))
        first, last = np.searchsorted(self._starts, [start, stop - 1], "right") - 1
        if first == last:
            return self._read(first, start, stop).astype(self.dtype, copy=False)
        joined = np.empty((stop - start, self.shape[1]), self.dtype)
        for at in range(first, last + 1):
            low, high = max(start, self._starts[at]), min(stop, self._starts[at + 1])
            joined[low - start : high - start] = self._read(at, low, high)
        return joined

    def spans(self, n_bytes: int) -> Iterator[slice]:
        step = max(1, n_bytes // self.row_bytes)
        return (slice(start, min(start + step, len(self))) for start in range(0, len(self), step))

    def _read(self, at: int, start: int, stop: int) -> np.ndarray:
        shard, first = self.shards[at], self._starts[at]
        with blamed_on(shard.path):
            rows = shard.read(slice(int(start - first), int(stop - first)))
            if rows.shape != (stop - start, shard.shape[1]):
                raise InputError("It changed while it was being read.")
        return np.asarray(rows)


def _opened(path: Path, tensor: str | None) -> Shard:
    with blamed_on(path):
        path.stat()  # For one message about a missing file, whatever reads it.
        shard = _READERS.get(path.suffix.lower(), _npy)(path, tensor)
        if len(shard.shape) != 2 or not shard.shape[1] or shard.dtype.kind not in "biuf":
            raise InputError(
                f"Expected vectors, as numbers in rows and columns, not {shard.dtype} of shape {shard.shape}."
            )
    return shard
