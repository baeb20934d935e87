"""JSON Lines, and other JSON as if it were. Values become text, so a key's type may differ from line to line.

Other JSON is an array, an API's answer, or any layout that pandas writes.
"""

import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import polars as pl

from centroidal.errors import InputError
from centroidal.tables.cells.names import distinct_names, unused_name
from centroidal.tables.cells.storage import Block, PackedCells, check_width, line_counts, with_plain_line_ends
from centroidal.tables.io.text.layout import BlockStore, Layout, skipped_note
from centroidal.wording import listed, quoted

_RECORDS_A_BLOCK = 10_000
_REMARK = rb"[ \t]*(?://|#|```)[^\n]*"
_BETWEEN_VALUES = re.compile(r"(?:[\s,]|(?://|#|```)[^\n]*)*")
_USUAL_KEYS = {"data", "records", "rows", "results", "items", "value", "features"}


def is_json(start: bytes) -> bool:
    return bool(re.match(rb'(?:\s|%b\n)*+(?:\{\s*["}]|\[\s*[{\[])' % _REMARK, start))


def is_json_lines(start: bytes) -> bool:
    """Whether the first line is a whole object, and more lines follow."""
    lines = list(islice(filter(_has_record, io.BytesIO(start)), 2))
    try:
        return len(lines) == 2 and _record(lines[0].rstrip(), 1) is not None
    except InputError:
        return False


def store_records(blocks: Iterable[bytes], is_lines: bool, store: BlockStore) -> Layout:
    """A nested key becomes a column such as address.city. A list stays JSON text."""
    keys: dict[tuple[str, ...], str] = {}
    filled, first = set(), 1
    n_data = n_empty = 0
    notes: list[str] = []
    if not is_lines:
        found, notes = records_in(b"".join(blocks).decode())
        blocks = _as_lines(found)
    remarks: list[int] = []
    for text in blocks:
        lines = text.removesuffix(b"\n").split(b"\n")
        records = {number: line for number, line in enumerate(lines, first) if _has_record(line)}
        if len(records) < len(lines):
            n_empty += sum(not line.strip() for line in lines)
            remarks += [number for number, line in enumerate(lines, first) if line.strip() and number not in records]
        first += len(lines)
        if not records:
            continue
        columns = {keys.setdefault(path, str(len(keys))): cells for path, cells in _leaves(_parse(records), ())}
        check_width(len(keys))
        filled |= {key for key, cells in columns.items() if cells.count()}
        n_data, n_empty = (n_data + len(records), n_empty) if columns else (n_data, n_empty + len(records))
        if columns:
            store.append(Block(PackedCells.of(with_plain_line_ends(pl.DataFrame(columns))), pl.Series(list(records))))
    # An object that is null throughout a block looks like a column there.
    parents = {path[:length] for path in keys for length in range(1, len(path))}
    kept = {key: ".".join(path) for path, key in keys.items() if key in filled or path not in parents}
    counts = line_counts(n_data, empty=n_empty, skipped=len(remarks))
    notes += skipped_note(remarks, "comments")
    return Layout(dict(zip(kept, distinct_names(kept.values()), strict=True)), counts, notes=notes)


def _has_record(line: bytes) -> bool:
    return line.startswith(b"{") or bool(line.strip() and not re.match(_REMARK, line))


def _as_lines(records: list[Any]) -> Iterator[bytes]:
    for start in range(0, len(records), _RECORDS_A_BLOCK):
        yield "\n".join(map(json.dumps, records[start : start + _RECORDS_A_BLOCK])).encode()


def _parse(records: dict[int, bytes]) -> pl.DataFrame:
    try:
        frame = _as_text(b"\n".join(records.values()))
        if len(frame) == len(records):
            return frame
    except pl.exceptions.PolarsError:
        pass
    # Python's parser is slower, but it takes NaN, which Python also writes, and it finds the line at fault.
    lines = [json.dumps(_record(line, number)) for number, line in records.items()]
    try:
        return _as_text("\n".join(lines).encode())
    except pl.exceptions.PolarsError as error:
        raise InputError(f"Records {min(records)} to {max(records)} do not form a table: {error}.") from None


def _record(line: bytes, number: int) -> dict[str, Any]:
    try:
        record = json.loads(line.rstrip(b", "), parse_constant=str, parse_float=str, parse_int=str)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise InputError(f'Record {number} is not a whole JSON object. Write one such as {{"age": 34}} on each line.')
    return record


def _as_text(lines: bytes) -> pl.DataFrame:
    def textual(dtype: Any) -> Any:
        if isinstance(dtype, pl.Struct) and dtype.fields:
            return pl.Struct({field.name: textual(field.dtype) for field in dtype.fields})
        return pl.String

    schema = pl.scan_ndjson(lines, infer_schema_length=None).collect_schema()
    check_width(len(schema))
    return pl.read_ndjson(lines, schema={name: textual(dtype) for name, dtype in schema.items()})


def _leaves(frame: pl.DataFrame, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], pl.Series]]:
    for column in frame:
        if column.dtype == pl.Struct:
            yield from _leaves(column.alias("cell").struct.unnest(), (*path, column.name))
        else:
            yield (*path, column.name), column


def records_in(text: str) -> tuple[list[Any], list[str]]:
    """The records, and a note if they are only a part of the document."""
    values = list(_values(text))
    if len(values) != 1:
        return _named(values), []
    if isinstance(document := values[0], list):
        return _named(document), []
    if (records := _from_columns(document)) is not None:
        return records, []
    lists = dict(_lists_of_records(document, ()))
    usual = [path for path in lists if path[-1].lower() in _USUAL_KEYS]
    if len(paths := usual or list(lists)) > 1:
        shown = listed([quoted(".".join(path)) for path in paths], 4)
        raise InputError(f"The JSON holds several lists of records: {shown}. Save the one to read as its own file.")
    if paths:
        return lists[paths[0]], [f"Read the records under {quoted('.'.join(paths[0]))}, and no other part of the JSON."]
    return [document], []


def _values(text: str) -> Iterator[Any]:
    decoder, at = json.JSONDecoder(), 0
    while (at := _BETWEEN_VALUES.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, at = decoder.raw_decode(text, at)
        except (ValueError, RecursionError) as error:
            raise InputError(f"The JSON is damaged: {error}.") from None
        yield value


def _named(rows: list[Any], names: list[Any] | None = None) -> list[Any]:
    """Rows that are lists, as records. A first row of text above other values is the names."""
    if not rows or not all(isinstance(row, list) for row in rows):
        return rows
    is_text = [all(isinstance(cell, str) for cell in row) for row in rows]
    if names is None and is_text[0] and not all(is_text):
        names, rows = rows[0], rows[1:]
    keys = distinct_names([*map(str, names or []), *[""] * (max(map(len, rows)) - len(names or []))])
    return [dict(zip(keys, row, strict=False)) for row in rows]


def _from_columns(document: dict[str, Any]) -> list[Any] | None:
    parts = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(rows := document.get("data"), list):
        records, index = _named(rows, document["columns"]), document.get("index")
        is_indexed = isinstance(index, list) and len(index) == len(rows) and all(isinstance(r, dict) for r in records)
        return _indexed(dict(enumerate(records)), list(map(str, document["index"]))) if is_indexed else records
    if parts and all(isinstance(part, list) for part in parts):
        is_flat = not any(isinstance(cell, dict) for part in parts for cell in part[:1])
        if is_flat and len(set(map(len, parts))) == 1:
            return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    if parts and all(isinstance(part, dict) and part for part in parts) and not any(_lists_of_records(document, ())):
        inner = list(dict.fromkeys(key for part in parts for key in part))
        if 2 * sum(map(len, parts)) <= len(parts) * len(inner):  # One record's groups of fields share no keys.
            return None
        if _outer_keys_are_rows(document, inner):
            return _indexed(document, list(document))
        return _indexed({key: {name: part.get(key) for name, part in document.items()} for key in inner}, inner)
    return None


def _outer_keys_are_rows(document: dict[str, dict[str, Any]], inner: list[str]) -> bool:
    """A column holds one type of value. Failing that, rows have numbers for keys, or outnumber the columns."""

    def is_mixed(cells: Any) -> bool:
        return len({isinstance(cell, str) for cell in cells if cell is not None}) > 1

    mixed_parts = all(is_mixed(part.values()) for part in document.values())
    if mixed_parts != all(is_mixed(part.get(key) for part in document.values()) for key in inner):
        return mixed_parts
    if ("0" in document) != ("0" in inner):
        return "0" in document
    return len(document) > len(inner)


def _indexed(records: dict[Any, dict[str, Any]], keys: list[str]) -> list[Any]:
    """The rows' keys become a column, unless they only number the rows."""
    rows = list(records.values())
    if all(key.isdecimal() for key in keys):
        return rows
    name = unused_name("index", {name for row in rows for name in row})
    return [{name: key, **row} for key, row in zip(keys, rows, strict=True)]


def _lists_of_records(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        yield path, value
    elif isinstance(value, dict) and len(path) < 3:
        for key, inner in value.items():
            yield from _lists_of_records(inner, (*path, key))
