"""Parquet cut into pieces of bounded size, along its row groups.

Unless the system has the file cached, Polars fetches a column's whole row group for any of its rows. So no piece takes
a part of two groups, a large group is read a few columns at a time, and one that makes many pieces is read once and set
aside.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from centroidal.errors import InputError
from centroidal.progress import Event, Meter
from centroidal.tables.io.parquet import Part, RowGroup, common_schema, side_by_side
from centroidal.tables.io.spool import Spool
from centroidal.wording import option

_MAX_FETCHES = 4  # of one group in a pass. Beyond that, a copy on disk is quicker.


class Piece(NamedTuple):
    n_rows: int
    read: Callable[[], pl.DataFrame]


def pieces_of(parts: list[Part], piece_bytes: int, column_bytes: float, spool: Spool) -> Iterator[Piece]:
    """Pieces of about `piece_bytes`. A file with more than `column_bytes` in one column of a group is refused."""
    schema, meter = common_schema(parts), Meter(Event("reading"), None)
    for part in parts:
        if not part.n_rows:
            continue
        groups = part.row_groups()
        if groups and (size := max(group.largest_column for group in groups)) > column_bytes:
            raise InputError(
                f"{part.path} holds {size / 1e6:,.0f} MB of one column in one row group, which can only be read whole."
                f" Raise {option('memory')}, or save the file with smaller row groups."
            )
        row_bytes, start = part.bytes_a_row(schema), 0
        step = max(1, int(piece_bytes / row_bytes))
        for n_rows, n_bytes in _runs(groups or _even_groups(part.n_rows, step), step):
            count = max(1, round(n_rows / step))
            edges = [n_rows * at // count for at in range(count + 1)]
            spans = [(first, last - first) for first, last in pairwise(edges)]
            if count <= _MAX_FETCHES:
                read = partial(part.read_in_bands, schema, n_bytes)
                yield from (Piece(length, partial(read, start + first, length)) for first, length in spans)
            else:
                before = spool.count
                for band in part.bands(schema, max(n_bytes, n_rows * row_bytes), start, n_rows):
                    for span in spans:
                        spool.append(band.slice(*span))
                    del band  # before the next is read
                for at, (_, length) in enumerate(spans):
                    yield Piece(length, partial(_recalled, spool, range(before + at, spool.count, count), schema))
                meter.add(n_rows)
            start += n_rows


def _runs(groups: list[RowGroup], most_rows: int) -> Iterator[tuple[int, int]]:
    """The rows and bytes of each run of whole groups. A group with more than `most_rows` stands alone."""
    n_rows = n_bytes = 0
    for group in groups:
        if n_rows and n_rows + group.n_rows > most_rows:
            yield n_rows, n_bytes
            n_rows = n_bytes = 0
        n_rows, n_bytes = n_rows + group.n_rows, n_bytes + group.n_bytes
    if n_rows:
        yield n_rows, n_bytes


def _even_groups(n_rows: int, step: int) -> list[RowGroup]:
    return [RowGroup(min(step, n_rows - start), 0, 0) for start in range(0, n_rows, step)]


def _recalled(spool: Spool, places: range, schema: pl.Schema) -> pl.DataFrame:
    return side_by_side((spool[at] for at in places), schema)
