"""Rows in an Excel workbook, by XlsxWriter, which passes each row on to a working file and so holds none."""

import traceback
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl

from centroidal.errors import InputError
from centroidal.tables.io.xlsx_cells import DAY, MOMENT, TEXT, Cells, Written, stored_cells
from centroidal.wording import counted, listed, quoted

MAX_ROWS, MAX_COLUMNS, MAX_LETTERS = 1_048_575, 16_384, 32_767  # The names take one more row.
SUMMARY_SHEET, PROFILES_SHEET, ROWS_SHEET = "Summary", "Profiles", "Rows"
CUT_MARK = "… [cut]"
HEADING = {"bold": True, "bg_color": "#F0F0F0", "bottom": 1, "text_wrap": True, "valign": "top"}
INDENTED = {"align": "left", "indent": 1}  # apart from a number on its left

_CELLS_AT_ONCE = 1 << 17
_WIDTHS = (9, 50)  # in letters


def check_size(n_rows: int, n_columns: int, remedy: str) -> None:
    for count, most, noun in ((n_rows, MAX_ROWS, "rows"), (n_columns, MAX_COLUMNS, "columns")):
        if count > most:
            raise InputError(f"An Excel sheet holds at most {most:,} {noun}, and the result has {count:,}. {remedy}")


@contextmanager
def new_workbook(file: BinaryIO) -> Iterator[Any]:
    """`file` is a draft of `atomic_write`, whose folder takes the working files. Each sheet is filled from the top."""
    from xlsxwriter import Workbook  # Other formats need not wait for it to load.
    from xlsxwriter.exceptions import FileCreateError

    book = Workbook(file, {"constant_memory": True, "tmpdir": Path(file.name).parent, "use_zip64": True})
    try:
        yield book
        book.close()
    except FileCreateError as error:
        traceback.clear_frames(error.args[0].__traceback__)  # lets go of the archive while its file is still open
        raise error.args[0] from None
    finally:
        for sheet in book.worksheets():
            with suppress(OSError):
                sheet.row_data_fh.close()


def write_text(sheet: Any, row: int, column: int, text: str, style: Any = None) -> bool:
    """Unlike the library's `write`, this never makes a formula or a link. Returns whether the text had to be cut."""
    # Excel counts in UTF-16, where a letter takes one unit or two.
    is_cut = 2 * len(text) > MAX_LETTERS and len(units := text.encode("utf-16-le")) > 2 * MAX_LETTERS
    if is_cut:
        text = units[: 2 * (MAX_LETTERS - len(CUT_MARK))].decode("utf-16-le", "ignore") + CUT_MARK
    sheet.write_string(row, column, text, style)
    return is_cut


def write_xlsx(file: BinaryIO, blocks: Iterable[pl.DataFrame]) -> None:
    with new_workbook(file) as book:
        write_rows(book, book.add_worksheet(ROWS_SHEET), blocks, {})


def write_rows(book: Any, sheet: Any, blocks: Iterable[pl.DataFrame], written: Mapping[str, Written]) -> list[str]:
    """Fill the sheet, and return notes on what it could not hold. Text is read only in the `written` columns."""
    n_rows, names, vectors, cut = 0, list[str](), list[str](), Counter[str]()
    for block in blocks:
        check_size(n_rows + len(block), block.width, "Write them as .csv or .parquet.")
        vectors = [name for name, dtype in block.schema.items() if _holds_vectors(dtype)]
        for part in block.iter_slices(max(1, _CELLS_AT_ONCE // block.width)):
            kept = [column for column in part if column.name not in vectors]
            columns = [written[own.name].read(own) if own.name in written else stored_cells(own) for own in kept]
            if not n_rows:
                names = [column.name for column in kept]
                cut.update(_write_heading(book, sheet, names, columns))
            cut.update(names[at] for at in _write_cells(sheet, n_rows + 1, columns))
            n_rows += len(part)
    sheet.autofilter(0, 0, n_rows, len(names) - 1)
    sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})  # Excel would offer to spoil the codes.
    return [
        *(f"Left the vectors of column {quoted(name)} out of the workbook." for name in vectors),
        *([_cut_note(cut)] if cut else []),
    ]


def _holds_vectors(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.Array | pl.List) and dtype.inner.is_float()


def _write_heading(book: Any, sheet: Any, names: list[str], columns: list[Cells]) -> Iterator[str]:
    """Yields the names that were cut."""
    styles = {
        own: book.add_format({"num_format": own} | (INDENTED if own == TEXT else {"align": "right"}))
        for own in dict.fromkeys(cells.number_format for cells in columns)
    }
    heading = book.add_format(HEADING | {"align": "center", "text_wrap": False})
    text_heading = book.add_format(HEADING | INDENTED | {"text_wrap": False})
    sheet.set_landscape()
    sheet.fit_to_pages(-(-len(names) // 12), 0)
    sheet.freeze_panes(1, 0)
    sheet.repeat_rows(0)
    for at, (name, cells) in enumerate(zip(names, columns, strict=True)):
        longest = cells.texts.str.len_chars().to_numpy().max(initial=0, where=cells.texts.is_not_null().to_numpy())
        shown = {DAY: len(DAY), MOMENT: len(MOMENT), TEXT: longest, "General": min(longest, 11)}
        width = max(len(name) + 6, shown.get(cells.number_format, min(longest, 16) + 2) + 2, _WIDTHS[0])
        sheet.set_column(at, at, min(int(width), _WIDTHS[1]), styles[cells.number_format])
        if write_text(sheet, 0, at, name, text_heading if cells.number_format == TEXT else heading):
            yield name


def _write_cells(sheet: Any, first_row: int, columns: list[Cells]) -> Iterator[int]:
    """Yields the column of each cell that was cut."""
    lists = [
        [text if value is None else value for value, text in zip(cells.values.to_list(), cells.texts, strict=True)]
        for cells in columns
    ]
    for row, cells in enumerate(zip(*lists, strict=True), first_row):
        for at, cell in enumerate(cells):
            if isinstance(cell, float):
                sheet.write_number(row, at, cell)
            elif isinstance(cell, bool):
                sheet.write_boolean(row, at, cell)
            elif cell and write_text(sheet, row, at, cell):
                yield at


def _cut_note(cut: Counter[str]) -> str:
    return (
        f"Cut {counted(cut.total(), 'cell')} of {listed([quoted(name) for name in cut])} in the workbook, as Excel"
        f" holds at most {MAX_LETTERS:,} characters in one. They end in {quoted(CUT_MARK)}. CSV and Parquet keep all."
    )
