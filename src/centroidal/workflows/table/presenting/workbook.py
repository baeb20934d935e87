"""A fit or a prediction as an Excel workbook: its summary, its profiles and its rows."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

import polars as pl

from centroidal.explain.views import member_of
from centroidal.files import StrPath, atomic_write
from centroidal.report.workbook import group_of, write_profile_sheet, write_summary_sheet
from centroidal.tables.cells.table import Table
from centroidal.tables.io.xlsx import PROFILES_SHEET, ROWS_SHEET, SUMMARY_SHEET, check_size, new_workbook, write_rows
from centroidal.tables.io.xlsx_cells import Written
from centroidal.wording import short
from centroidal.workflows.table.source import TableSource, labelled_blocks

_NO_ROWS = "This workbook has no rows: it comes from a saved model, or from a stream that cannot be read again."


class LabelledRows(NamedTuple):
    """The `sample` of the table's own cells says how each column is written."""

    sample: Table
    blocks: Iterable[pl.DataFrame]

    @classmethod
    def of(cls, source: TableSource, to_frame: Callable[[slice], pl.DataFrame]) -> Self:
        return cls(source.sample, labelled_blocks(source, to_frame))


def check_room(source: TableSource, remedy: str) -> None:
    """Refuse rows that no sheet can hold, with their cluster and its name, before any long work."""
    check_size(source.chunks.n_rows, len(source.chunks.names) + 2, remedy)


def write_workbook(
    path: StrPath,
    fit: dict[str, Any],
    rows: LabelledRows | None,
    file_name: str | None = None,
    prediction: dict[str, Any] | None = None,
) -> list[str]:
    """Write all of it or none, and return notes on what it could not hold. `fit` and `prediction` are summaries."""
    # The title of a fit may name its month, so a prediction goes by its own.
    title = (prediction or fit).get(
        "title"
    ) or f"{group_of(fit).capitalize()}s{f' of {file_name}' if file_name else ''}"
    with atomic_write(path) as file, new_workbook(file) as book:
        book.set_properties({"title": (title := short(title, 200))})
        summary_sheet, notes = book.add_worksheet(SUMMARY_SHEET), []
        if (facts := fit.get("explanation")) and facts["profile"]:
            write_profile_sheet(book, book.add_worksheet(PROFILES_SHEET), facts, prediction is not None, member_of(fit))
        if rows:
            written = _written_columns(rows.sample, fit["columns"])
            notes = write_rows(book, book.add_worksheet(ROWS_SHEET), rows.blocks, written)
        write_summary_sheet(book, summary_sheet, fit, prediction, title, notes if rows else [_NO_ROWS])
    return notes


def _written_columns(sample: Table, roles: dict[str, str]) -> dict[str, Written]:
    """Where a table has types of its own, its text is meant as text, unless the fit read numbers or dates from it."""
    has_types = sample.form not in ("text", "workbook", "json")
    names = [name for name in sample.names if not has_types or roles.get(name) in ("number", "date")]
    return {name: written for name in names if (written := Written.of(sample, name, roles.get(name)))}
