"""Documents from a list, a table's column or a folder, each with a row in a table for its results."""

import html
import os
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from centroidal import progress
from centroidal.errors import InputError, InputTypeError
from centroidal.tables.cells.table import Table
from centroidal.tables.io import sources
from centroidal.tables.io.addresses import as_path
from centroidal.tables.io.reading import open_table
from centroidal.tables.io.text.decoding import TextBlocks
from centroidal.tables.parsing.missing import MISSING_TEXT, without_missing
from centroidal.tables.parsing.options import ReadOptions
from centroidal.text.folders import files_in, holds_documents, is_named_as_table
from centroidal.wording import counted, joined, listed, option, quoted

MAX_BYTES, MAX_FILE_BYTES = 512 << 20, 16 << 20


class Documents(NamedTuple):
    """`texts` has a cell for each row of `table`. `column` is where they came from, unless that is files or a list.

    `notes` get shared, and so name no file. The `unreadable` ones are named for the user alone.
    """

    table: Table
    texts: pl.Series
    column: str | None = None
    files: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    unreadable: tuple[str, ...] = ()


def open_documents(source: Any, text: str | None, options: ReadOptions, usual: str | None = None) -> Documents:
    """`usual` is the column to take if `source` is a table and `text` names none."""
    progress.report("reading")
    if isinstance(source, str | os.PathLike):
        path = as_path(source)
        if holds_documents(path):
            if text is not None:
                raise InputError(f"{path} is a folder of documents, so it has no columns. Leave out {option('text')}.")
            return _from_files(files_in(path), path, options.encoding)
        if text is None and usual is None and os.path.isfile(path) and not is_named_as_table(path):
            return _from_files([path], path.parent, options.encoding)
    elif not isinstance(source, pl.LazyFrame) and not hasattr(source, "columns"):
        if text is not None:
            raise InputError("A list of texts has no columns. Leave out `text`, or give a table.")
        texts = _from_list(source)
        return Documents(open_table(texts.to_frame()), _check_texts(texts))
    table = open_table(source, options)
    if text is None and usual is None and len(table.names) > 1:
        raise InputError(
            f"Name the column of text with {option('text')}. The columns are {listed([*map(quoted, table.names)])}."
        )
    column = table.find(text or usual or table.names[0])
    cells = table.cells_of(column)
    if cells.dtype not in (pl.String, pl.Categorical, pl.Enum, pl.Null):
        raise InputError(
            f"Column {quoted(column)} holds {cells.dtype} values, not text. Name another with {option('text')}."
        )
    return Documents(table, _check_texts(cells.cast(pl.String)), column, notes=tuple(table.notes))


def _from_list(source: Any) -> pl.Series:
    if hasattr(source, "notna"):  # pandas has several kinds of missing value
        source = source.astype(object).where(source.notna(), None)
    if not isinstance(source, Iterable) or isinstance(source, bytes | Mapping | Set):
        raise InputTypeError(f"Expected a list of texts, a table or a folder, not {type(source).__name__}.")
    texts = list(source)
    for at, text in enumerate(texts):
        if text is not None and not isinstance(text, str) and not (isinstance(text, float) and text != text):
            raise InputTypeError(f"Document {at} is of type {type(text).__name__}. Give each one as a string.")
    if not texts:
        raise InputError("There are no documents. Give at least one.")
    return pl.Series("text", [_encodable(text) if isinstance(text, str) else None for text in texts], pl.String)


def _encodable(text: str) -> str:
    """Polars refuses the lone surrogates that stand for a file name's stray bytes, or for half an emoji."""
    return text.encode(errors="backslashreplace").decode()


def _check_texts(texts: pl.Series) -> pl.Series:
    _check_size(int(texts.str.len_bytes().cast(pl.Int64).sum()))
    return without_missing(texts, MISSING_TEXT)


def _check_size(n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise InputError(
            f"There is more than {MAX_BYTES >> 20} MiB of text, which is the limit. Fit a part of it, and predict the"
            " rest in parts."
        )


def _from_files(files: list[Path], folder: Path, encoding: str | None) -> Documents:
    texts: list[str | None] = []
    faults, n_bytes, assumed = [], 0, Counter[str | None]()
    for file in files:
        progress.report("reading", len(texts), len(files))
        try:
            text, guess = _read(file, encoding)
            texts.append(text)
            assumed[guess] += 1
            n_bytes += len(text)
        except InputError as error:
            texts.append(None)
            faults.append((len(texts), _encodable(str(error).replace(str(file), "the file"))))
        _check_size(n_bytes)
    if len(faults) == len(files):
        raise InputError(f"No file could be read as text. {faults[0][1]}")
    names = [_encodable(file.relative_to(folder).as_posix()) for file in files]
    frame = pl.DataFrame({"file": names})
    if any("/" in name for name in names):
        frame = frame.with_columns(folder=pl.col("file").str.extract("^([^/]*)/"))
    notes = []
    if faults:
        skipped = listed([f"document {number:,}" for number, _ in faults])
        notes = [f"Left {counted(len(faults), 'file')} unlabelled, as unreadable: {skipped}. The first: {faults[0][1]}"]
    # Unlike a table's note, this quotes no example: a word that one document repeats may be a name.
    guesses = joined([f"{counted(count, 'file')} as {guess}" for guess, count in assumed.items() if guess])
    notes += [f"Read {guesses}. If that is wrong, name the {option('encoding')}."] if guesses else []
    unreadable = tuple(names[number - 1] for number, _ in faults)
    return Documents(open_table(frame), pl.Series(texts, dtype=pl.String), None, tuple(files), tuple(notes), unreadable)


def _read(file: Path, encoding: str | None) -> tuple[str, str | None]:
    """The text, and the encoding that was assumed for it, if any."""
    with sources.opened(file) as source:
        if source.format != "text" or source.stream.peek(5).startswith(b"%PDF-"):
            raise InputError("This is not plain text. Save it as text first.")
        data, blocks = b"", TextBlocks(source.stream, encoding, sources.BLOCK_BYTES)
        for block in blocks:
            data += block
            if b"\0" in block:
                raise InputError("This is not text.")
            if len(data) > MAX_FILE_BYTES:
                raise InputError(f"It is above the limit of {MAX_FILE_BYTES >> 20} MiB for a document. Split it.")
    return html.unescape(data.decode()) if file.suffix.lower() in (".html", ".htm") else data.decode(), blocks.assumed
