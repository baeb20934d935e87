import gzip
import io
import os
from datetime import date

import numpy as np
import polars as pl
import pytest

import centroidal as ct
from centroidal.tables.io import reading, sources
from centroidal.tables.io.reading import open_table
from centroidal.tables.parsing.options import ReadOptions

ROWS = [("Zoë", 34, 1234.5), ("José", 22, 80.25), ("Ann", 51, 7.0), ("Zoë", 40, 310.75)]
HEADER = "name,age,spend\n"
BODY = "".join(f"{name},{age},{spend}\n" for name, age, spend in ROWS)
PLAIN = HEADER + BODY


def typed(path, **options):
    return open_table(path, ReadOptions(**options)).typed()[0]


SAME_TABLE = {
    "plain": PLAIN,
    "tabs": PLAIN.replace(",", "\t"),
    "pipes": PLAIN.replace(",", "|"),
    "decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "one space": PLAIN.replace(",", " "),
    "spaces and decimal commas": PLAIN.replace(",", " ").replace(".", ","),
    "aligned": "Report for March\nname  age   spend\n----  ---  ------\n"
    + "".join(f"{n:4}{a:5}{s:8}\n" for n, a, s in ROWS),
    "commented header": "# " + PLAIN.replace(",", " "),
    "space after separator": PLAIN.replace(",", ", "),
    "space before quotes": "".join(", ".join(f'"{c}"' for c in row.split(",")) + "\n" for row in PLAIN.split()),
    "trailing separator": PLAIN.replace("\n", ",\n"),
    "trailing separator in rows only": HEADER + BODY.replace("\n", ",\n"),
    "empty first column": "".join(f",{row}\n" for row in PLAIN.split()),
    "declared separator": "sep=;\n" + PLAIN.replace(",", ";"),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "bom": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "cp1252": PLAIN.encode("cp1252"),
    "gzip": gzip.compress(PLAIN.encode()),
    "empty rows": "\n" + PLAIN.replace("Ann", "\n  \n,,\nAnn") + ",,\n\n",
    "title": "Customers\n" + PLAIN,
    "padded title": "Customers,,\n,,\n" + PLAIN,
    "many titles": "Acme Ltd\nCustomer report\nAll regions\nMarch\nDraft\nDo not share\n" + PLAIN.replace(",", ";"),
    "export details": "Exported,2024-01-05\nRows,4\n\n" + PLAIN,
    "comments": "# Made by hand, mostly\n# Second line\n" + PLAIN,
    "group names": "Who,Values,\n" + PLAIN,
    "units": HEADER + ",years,EUR\n" + BODY,
    "no units": HEADER + ",-,-\n" + BODY,
    "markdown": "".join(f"| {row.replace(',', ' | ')} |\n" for row in (HEADER + "---,---:,---\n" + BODY).split()),
    "code fence": f"```csv\n{PLAIN}```\n",
    "total": PLAIN + "Total,147,1632.5\n",
    "total and mean": PLAIN + "Total,,1632.5\nAverage,36.75,408.1\n",
    "unlabelled total": PLAIN + ",147,1632.5\n",
    "subtotal": PLAIN.replace("Ann", "Subtotal,56,1314.75\nAnn") + "Grand total,147,1632.5\n",
    "notes": PLAIN + "\nSource: the shop\n(4 rows)\n",
    "joined files": PLAIN.replace("Ann", HEADER + "Ann"),
}


@pytest.mark.parametrize("form", SAME_TABLE)
def test_every_form_gives_the_same_table(file_of, form):
    table = typed(file_of(SAME_TABLE[form]))
    assert table.schema == {"name": pl.String, "age": pl.Int64, "spend": pl.Float64}
    assert table.rows() == ROWS


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1,2\n3,4\n", ["column_1", "column_2"], [(1, 2), (3, 4)]),
        ("1,5;2,5\n3,5;4,5\n", ["column_1", "column_2"], [(1.5, 2.5), (3.5, 4.5)]),
        ("1,5 2,5\n3,5 4,25\n", ["column_1", "column_2"], [(1.5, 2.5), (3.5, 4.25)]),
        ("1,5 200\n2,6 300\n", ["column_1", "column_2"], [(1, 5200), (2, 6300)]),
        (",hue\na,red\nb,tan\n", ["column_1", "hue"], [("a", "red"), ("b", "tan")]),
        ("hue,\nred,a\nred,b\n", ["hue", "column_2"], [("red", "a"), ("red", "b")]),
        ("Survey,\nwho,hue\na,red\nwho,hue\nb,red\n", ["who", "hue"], [("a", "red"), ("b", "red")]),
        ("NA,NA\n3,4\n5,6\n", ["column_1", "column_2"], [(None, None), (3, 4), (5, 6)]),
        ("Ann,2\nBob,4\n", ["column_1", "column_2"], [("Ann", 2), ("Bob", 4)]),
        ("x,x,,x_2\n1,2,3,4\n", ["x", "x_3", "column_3", "x_2"], [(1, 2, 3, 4)]),
        (",x\n0,5\n1,7\n", ["column_1", "x"], [(0, 5), (1, 7)]),
        ("^a$,*\n1,2\n", ["^a$", "*"], [(1, 2)]),
        ("#,x\n1,2\n", ["#", "x"], [(1, 2)]),
        ("a,NA,?\n1,2,3\n", ["a", "NA", "?"], [(1, 2, 3)]),
        ("land,2020,2021\nA,5,6\nB,7,8\n", ["land", "2020", "2021"], [("A", 5, 6), ("B", 7, 8)]),
        ("# Made here, today\nx,y\n1,2\n", ["x", "y"], [(1, 2)]),
        ("# x,y\n1,2\n", ["x", "y"], [(1, 2)]),
        ("1,,\n2,3,4\n", ["column_1", "column_2", "column_3"], [(1, None, None), (2, 3, 4)]),
        ("0,1\n0.5,2.5\n1.5,3.5\n", ["0", "1"], [(0.5, 2.5), (1.5, 3.5)]),
        ("a,b\nx,about 3\ny,4\nz,5\n", ["a", "b"], [("x", None), ("y", 4), ("z", 5)]),
        ("a,b\nerror,error\n3,4\n5,6\n", ["a", "b"], [(None, None), (3, 4), (5, 6)]),
        ("a,b\nkg,cm\n3,4\n5,6\n", ["a", "b"], [(3, 4), (5, 6)]),
        ("a,b\n1\n2,3\n", ["a", "b"], [(1, None), (2, 3)]),
        ('item,n\n5" nail,1\n6" nail,2\n', ["item", "n"], [('5" nail', 1), ('6" nail', 2)]),
        ('note,n\n"a,\nb",1\n"c ""d""",2\n', ["note", "n"], [("a,\nb", 1), ('c "d"', 2)]),
        ("tags\tn\na,b\t1\nc,d\t2\n", ["tags", "n"], [("a,b", 1), ("c,d", 2)]),
        ("sex,n\nTotal,3\nMale,1\nTotal,4\n", ["sex", "n"], [("Total", 3), ("Male", 1), ("Total", 4)]),
        ("hue size\nred big\nblue small\n", ["hue", "size"], [("red", "big"), ("blue", "small")]),
        ('n name\n1 "Li, Ann"\n2 "Ek, Bo"\n', ["n", "name"], [(1, "Li, Ann"), (2, "Ek, Bo")]),
        ("when\n5 Jan 2024\n16 Feb 2024\n", ["when"], [(date(2024, 1, 5),), (date(2024, 2, 16),)]),
        ("Results\n1 2\n3 4\n", ["column_1", "column_2"], [(1, 2), (3, 4)]),
        ("Results\nwho n\nAnn 2\nBo 4\n", ["who", "n"], [("Ann", 2), ("Bo", 4)]),
        ("season,n\n2008-09,1\n2009-10,2\n", ["season", "n"], [("2008-09", 1), ("2009-10", 2)]),
        ("month,n\n2008-09,1\n2008-10,2\n", ["month", "n"], [(date(2008, 9, 1), 1), (date(2008, 10, 1), 2)]),
        ("unit price\n3\n4\n", ["unit price"], [(3,), (4,)]),
        (
            "city       a    b\nNew York   1    2\nParis           4\nOslo       5    6\n",
            ["city", "a", "b"],
            [("New York", 1, 2), ("Paris", None, 4), ("Oslo", 5, 6)],
        ),
    ],
)
def test_layouts(file_of, text, names, rows):
    table = typed(file_of(text))
    assert (table.columns, table.rows()) == (names, rows)


PROSE = {
    "as many words": [f"it's the {word} parcel that came (again) far too late!" for word in ["big", "red", "old"] * 9],
    "any number of words": [" ".join(["so"] * (1 + at % 4)) + " late" for at in range(27)],
    "as many words, with numbers": [f"order {at} is late" for at in range(27)],
    "with numbers": [f"order {at} came " + "far " * (at % 3) + "too late" for at in range(27)],
}


@pytest.mark.parametrize("prose", PROSE)
@pytest.mark.parametrize("top", ["", "All tickets\n\n"])
@pytest.mark.parametrize("mark", ",;\t|")
def test_the_spaces_of_prose_part_no_cells(file_of, prose, top, mark):
    rows = list(enumerate(PROSE[prose]))
    table = typed(file_of(f"{top}n{mark}what was said\n" + "".join(f"{at}{mark}{text}\n" for at, text in rows)))
    assert (table.columns, table.rows()) == (["n", "what was said"], rows)


@pytest.mark.parametrize("prose", PROSE)
def test_one_column_of_prose_stays_one(file_of, prose):
    texts = [*PROSE[prose], "late, again", "Re: my order", "Total: a waste", "#late"]
    assert typed(file_of("\n".join(["text", *texts]))).to_dict(as_series=False) == {"text": texts}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows of data"),
        (PLAIN + "Bob,30,12,5\n", "Row 6 has more than the table's 3 cells"),
        (HEADER + BODY * 100 + "Bob,30,12,5\n", "Row 402 has more"),
        (PLAIN + '"Bob,30\nAnn,1,2\n', "Line 6 opens a quote"),
        (PLAIN + "Total,9,9\n", "footer_rows=1 to leave it out"),
        ("spend\n12,5\n13,75\n", "separator="),
        ("spend\n$1,234.50\n$2,000.25\n", "separator="),
        ("spend\n1 234\n2 000\n", "separator="),
        ("land,2020\nA,5\nB,7\n", "header_row=1"),
        ("store,1,2,3\nA,5,9,2\nB,7,1,4\n", "header_row=1"),
        ("a b c\n1 2 3\n4 5\n6 7 8\n", "Line 3 has 2 cells"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-9], "gzip file is damaged"),
        (b"PAR1\x15 not really PAR1", "Parquet file is damaged"),
        (b"PK\x03\x04", "damaged workbook"),
        ("<html><table>", "HTML"),
        (bytes(range(256)), "not a text"),
        ("1," * 10_001, "limit is 10,000"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_refusals_name_the_cause(file_of, content, message):
    with pytest.raises(ct.InputError, match=message):
        ct.read_table(file_of(content))


def test_options_override_detection(file_of):
    assert typed(file_of("spend\n12,5\n"), separator=";").rows() == [(12.5,)]
    assert typed(file_of("7,9\n1,2\n"), header_row=1).columns == ["7", "9"]
    assert len(typed(file_of(PLAIN + "Total,9,9\n"), footer_rows=0)) == 5
    assert typed(file_of("a,b\nŁódź,1\n".encode("cp1250")), encoding="cp1250").rows() == [("Łódź", 1)]


def test_skipped_rows_are_reported(file_of):
    with pytest.warns(ct.TableWarning, match=r"Skipped 2 rows of titles, units, totals or notes: 1, 7\.$"):
        ct.read_table(file_of(f"Customers\n{PLAIN}Total,147,\n"))


def test_nul_padding(file_of):
    assert typed(file_of("Title\n" + HEADER + BODY * 20 + "Ann\0,1,2\n")).row(-1) == ("Ann", 1, 2)


def test_gzip_has_a_limit(file_of, monkeypatch):
    monkeypatch.setattr(reading, "MAX_UNPACKED_BYTES", 10)
    with pytest.raises(ct.InputError, match="Unpack it first"):
        ct.read_table(file_of(gzip.compress(PLAIN.encode())))


def test_parquet_keeps_its_types_and_nan_is_missing(tmp_path):
    path = tmp_path / "odd [1].parquet"
    pl.DataFrame({"x": [1.5, float("nan")], "flag": [True, False], "n": ["1", "2"]}).write_parquet(path)
    assert ct.read_table(path).rows() == [(1.5, True, 1), (None, False, 2)]


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


@pytest.mark.parametrize("dtype", ["<f2", "<f4", ">f8", ">i4", "u1"])
def test_arrays(file_of, dtype):
    assert ct.read_table(file_of(npy(np.array([[1, 2], [3, 4]], dtype, order="F")))).rows() == [(1, 2), (3, 4)]


@pytest.mark.parametrize("array", [np.array([{}]), np.zeros((2, 2, 2)), np.array(["a"]), np.zeros((0, 2))])
def test_arrays_must_be_rows_of_numbers(file_of, array):
    with pytest.raises(ct.InputError):
        ct.read_table(file_of(npy(array)))


@pytest.mark.parametrize(
    ("top", "names"),
    [
        ("id,Q1,,Q2,\n,sales,cost,sales,cost\n", ["id", "Q1 sales", "Q1 cost", "Q2 sales", "Q2 cost"]),
        (",Q1,,Q2,\nid,sales,cost,sales,cost\n", ["id", "Q1 sales", "Q1 cost", "Q2 sales", "Q2 cost"]),
        ("Report\nid,age,Money,,visits\n,,in,out,\n", ["id", "age", "in", "out", "visits"]),
        ("Exported,2024-01-05\n,a,b,c,d\n", ["column_1", "a", "b", "c", "d"]),
    ],
)
def test_merged_headers(file_of, top, names):
    table = typed(file_of(top + "A,1,2,3,4\nB,5,6,7,9\nC,2,2,7,1\nD,1,6,2,9\n"))
    assert (table.columns, len(table)) == (names, 4)


@pytest.mark.parametrize("form", ["plain", "gzip", "utf-16", "aligned", "title"])
def test_standard_input(monkeypatch, form):
    content = SAME_TABLE[form]
    read_end, write_end = os.pipe()
    os.write(write_end, content if isinstance(content, bytes) else content.encode())
    os.close(write_end)
    with open(read_end) as pipe:
        monkeypatch.setattr("sys.stdin", pipe)
        table = open_table("-")
    assert (table.typed()[0].rows(), table.path) == (ROWS, None)


def test_rows_and_blocks_of_a_file_read_in_many_blocks(file_of, monkeypatch):
    monkeypatch.setattr(sources, "BLOCK_BYTES", 300)
    table = open_table(file_of("*,^a$\n" + "".join(f"{n},{'x' * (n % 3)}\n" for n in range(500))))
    rows = [(str(n), "x" * (n % 3) or None) for n in range(500)]
    assert len(list(table.blocks())) > 5
    assert pl.concat(table.blocks()).rows() == table.cells.rows() == rows
    assert (table.names, table.cells.rows()) == (["*", "^a$"], rows)


@pytest.mark.parametrize(
    ("content", "counts"),
    [
        (f'Customers\n\n{PLAIN}"A\nB",3,0.5\n,,\n{HEADER}Total,150,1633\n\n', (12, 1, 5, 3, 3)),
        ("1 2\n\n3 4\n", (3, 0, 2, 1, 0)),
        ('// made today\n{"a": 1}\n\n{"a": 2}\n', (4, 0, 2, 1, 1)),
        (npy(np.zeros((3, 2))), (3, 0, 3, 0, 0)),
    ],
    ids=["csv", "spaces", "json", "npy"],
)
def test_every_line_is_accounted_for(file_of, content, counts):
    keys = ["total", "header", "data", "empty", "skipped"]
    assert open_table(file_of(content)).lines == dict(zip(keys, counts, strict=True))
