"""However a table was saved, it has the same rows, cells and clusters, and is written back as it came."""

import csv
import io
import json
import random

import polars as pl
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import centroidal as ct
from centroidal.tables.io.writing import blocks_with, write_blocks

NAMES = ["remark", "Größe", "visits"]
REMARKS = ["Málaga", "a, b", "x; y", 'a 5" nail', '"', "two\nlines", "=1+1", "@home", "Total knee", "£5 off", "o'clock"]


@st.composite
def tables(draw):
    remarks, numbers = draw(st.lists(st.sampled_from(REMARKS), min_size=1)), random.Random(draw(st.integers(0, 99)))
    return [
        [numbers.choice(remarks), at % 2 * 50 + numbers.randint(10, 15) + 0.25, at % 2 * 90 + numbers.randint(1, 9)]
        for at in range(draw(st.integers(12, 30)))
    ]


def save(path, rows, form, draw):
    """Returns the number of lines."""
    if form == "parquet":
        pl.DataFrame(rows, NAMES, orient="row").write_parquet(path)
        return len(rows)
    if form == "jsonl":
        path.write_text("".join(json.dumps(dict(zip(NAMES, row, strict=True))) + "\n" for row in rows))
        return len(rows)
    lines = [NAMES, *rows]
    if draw(st.booleans()):
        lines.append(["Total", *(sum(row[at] for row in rows) for at in (1, 2))])
    for at in draw(st.lists(st.integers(1, len(rows)), max_size=3)):
        lines.insert(at, draw(st.sampled_from([[], ["", "", ""]])))
    lines[:0] = draw(st.sampled_from([[], [["Visits in March"]], [["Report", "", ""], []]]))
    if form == "xlsx":
        with xlsxwriter.Workbook(path, {"strings_to_formulas": False}) as book:
            sheet = book.add_worksheet()
            for at, line in enumerate(lines):
                sheet.write_row(at, 0, line)
    else:
        quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL, csv.QUOTE_NONNUMERIC]))
        text, end = io.StringIO(), draw(st.sampled_from(["\n", "\r\n"]))
        csv.writer(text, delimiter=form, quoting=quoting, lineterminator=end).writerows(lines)
        path.write_bytes(text.getvalue().encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))))
    return len(lines)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(tables(), st.sampled_from([*",;\t|", "xlsx", "jsonl", "parquet"]), st.data())
def test_any_ordinary_form(tmp_path, read_both_ways, rows, form, data):
    n_lines = save(tmp_path / "table", rows, form, data.draw)
    table = read_both_ways(tmp_path / "table", 300)
    assert (table.lines["total"], table.lines["data"]) == (n_lines, len(rows))

    found = ct.segment(table, 2, columns=NAMES[1:], effort="quick")
    assert [label == found.labels[1] for label in found.labels] == [at % 2 for at in range(len(rows))]

    write_blocks(tmp_path / "out.csv", blocks_with(table, found.to_frame()))
    with open(tmp_path / "out.csv", newline="", encoding="utf-8-sig") as file:
        written = [row[:3] for row in csv.reader(file)]
    assert written == [NAMES, *(["'" * (text[0] in "=@") + text, str(x), str(n)] for text, x, n in rows)]
