"""What a workbook's XML says and calamine does not: formulas with no result, and OpenDocument's merged cells."""

import re
from collections import defaultdict
from xml.etree import ElementTree
from zipfile import ZipFile

Range = tuple[tuple[int, int], tuple[int, int]]  # the first and last cell, as row and column from 0

_FORMULA_CELL = re.compile(
    rb'<(?:\w+:)?c ([^>]*?)\br="([A-Z]+)([0-9]+)"([^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*<[^>]*>)'
    rb"\s*(?:<(?:\w+:)?v(?: [^>/]*)?>([^<]*))?"
)
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def uncalculated(archive: ZipFile, sheet: str) -> dict[str, list[int]]:
    """For each column's letters, the rows from 0 whose formula was never calculated.

    Libraries that write formulas save no result, or save 0 and ask for a calculation on opening.
    """
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    is_pending = any(own.get("fullCalcOnLoad") in ("1", "true") for own in book.iterfind("{*}calcPr"))
    entry = next(own for own in book.iterfind("{*}sheets/*") if own.get("name") == sheet)
    key = next(value for name, value in entry.items() if name.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(own.attrib["Target"] for own in links if own.get("Id") == key)
    markup = archive.read("xl/" + target.lstrip("/").removeprefix("xl/"))

    empty, zero, calculated = defaultdict(list), defaultdict(list), set()
    for cell in _FORMULA_CELL.finditer(markup) if re.search(rb"[<:]f[ >/]", markup) else ():
        letters, row, result = cell[2].decode(), int(cell[3]) - 1, cell[5]
        if not result and (is_pending or b't="str"' not in cell[1] + cell[4]):
            empty[letters].append(row)
        elif result == b"0" and is_pending:
            zero[letters].append(row)
        else:
            calculated.add(letters)
    found = {own: empty[own] + ([] if own in calculated else zero[own]) for own in sorted({*empty, *zero})}
    return {letters: rows for letters, rows in found.items() if rows}


def opendocument_merges(archive: ZipFile, sheet: str) -> list[Range]:
    markup = archive.read("content.xml")
    if not re.search(rb'number-rows-spanned="(?!1")', markup):
        return []
    table = next(
        own for own in ElementTree.fromstring(markup).iter(f"{_TABLE}table") if own.get(f"{_TABLE}name") == sheet
    )
    merges, row = [], 0
    for cells in table.iter(f"{_TABLE}table-row"):
        column = 0
        for cell in cells:
            if (height := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                merges.append(((row, column), (row + height - 1, column)))
            column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        row += int(cells.get(f"{_TABLE}number-rows-repeated", 1))
    return merges
