"""The records in a JSON file that is not JSON Lines: an array, an API's answer, or any layout that pandas writes."""

import json
import re
from collections.abc import Iterator
from typing import Any

from centroidal.errors import InputError
from centroidal.tables.cells.names import distinct_names, unused_name
from centroidal.wording import listed, quoted

_GAP = re.compile(r"(?:[\s,]|(?://|#|```)[^\n]*)*")
_USUAL_KEYS = {"data", "records", "rows", "results", "items", "value", "features"}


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
    while (at := _GAP.match(text, at).end()) < len(text):  # type: ignore[union-attr]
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
