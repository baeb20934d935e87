"""Which files of a folder are documents. This loads quickly, as every `centroidal fit` asks it."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from centroidal.errors import InputError

MAX_FILES = 200_000
_PARQUET = {".parquet", ".parq", ".pq"}
_TABLES = {*_PARQUET, ".csv", ".tsv", ".xlsx", ".xls", ".ods", ".jsonl", ".ndjson", ".npy", ".fvecs", ".safetensors"}
_TABLES |= {".feather", ".arrow", ".sav", ".zsav", ".dta", ".sas7bdat", ".xpt", ".sqlite"}
_RESULTS = {"model.json", "summary.json", "report.html"}
_RESULT_ROWS = {"clusters.csv", "clusters.parquet"}
_CLUTTER = {"__MACOSX", "__pycache__", "Thumbs.db", "desktop.ini"}


def is_named_as_table(file: Path) -> bool:
    return Path(file.name.lower().removesuffix(".gz")).suffix in _TABLES


def holds_documents(path: Path) -> bool:
    """Whether this is a folder, and fewer than half of its files are tables."""
    if not os.path.isdir(path):
        return False
    # Writers of Parquet leave _SUCCESS and the like, and some give their parts no ending.
    files = [file for file in islice(_walk(path), 1000) if file.suffix or not file.name.startswith("_")]
    return not files or 2 * sum(is_named_as_table(file) or _is_bare_parquet(file) for file in files) < len(files)


def files_in(folder: Path) -> list[Path]:
    """All files at any depth, by name, except hidden ones and the results of an earlier fit."""
    files = list(islice(_walk(folder), MAX_FILES + 1))
    if len(files) > MAX_FILES:
        raise InputError(f"{folder} has more than {MAX_FILES:,} files, which is the limit. Give a part of it.")
    if not files:
        raise InputError(f"{folder} holds no files, apart from hidden ones. Give a folder of text or Parquet files.")
    return files


def _walk(folder: Path) -> Iterator[Path]:
    def refuse(error: OSError) -> None:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.")

    def visible(names: list[str]) -> list[str]:
        return sorted(name for name in names if not name.startswith((".", "~$")) and name not in _CLUTTER)

    seen = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        place = Path(parent).resolve()
        if place in seen or place in folder.resolve().parents:  # Links can lead in a circle, or back up.
            folders.clear()
            continue
        seen.add(place)
        folders[:] = visible(folders)
        if _RESULTS.issubset(names):
            names = list(set(names) - _RESULTS - _RESULT_ROWS)
        yield from filter(os.path.isfile, (Path(parent, name) for name in visible(names)))


def _is_bare_parquet(file: Path) -> bool:
    if file.suffix or not os.access(file, os.R_OK):
        return False
    with file.open("rb") as stream:
        return stream.read(4) == b"PAR1"
