"""JSON Lines, and other JSON as if it were. Values become text, so a key's type may differ from line to line."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import polars as pl

from centroidal.errors import InputError
from centroidal.tables.cells.names import distinct_names
from centroidal.tables.cells.storage import Block, PackedCells, check_width, line_counts, with_plain_line_ends
from centroidal.tables.io.json_documents import records_in
from centroidal.tables.io.text.layout import BlockStore, Layout, skipped_note

_RECORDS_A_BLOCK = 10_000
_REMARK = rb"[ \t]*(?://|#|```)[^\n]*"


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
