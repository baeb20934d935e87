import io
import zipfile
from datetime import date, datetime, time

import pytest
import xlsxwriter
import xlwt

import centroidal as ct
from centroidal.tables.io.reading import open_table
from centroidal.tables.parsing.options import ReadOptions

DATA = [["name", "age", "spend"], *[[f"c{n}", 20 + n, n * 1.5] for n in range(12)]]
ABOUT = [["Field", "Length", "Meaning"], ["name", 8, "Who"], ["age", 2, "Years"], ["spend", 8, "Euros"]]


@pytest.fixture
def book_of(tmp_path):
    def write(hidden=(), **sheets):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "dd/mm/yyyy"}) as book:
            for name, rows in sheets.items():
                sheet = book.add_worksheet(name)
                sheet.hide() if name in hidden else sheet.activate()
                for at, row in enumerate(rows):
                    for column, cell in enumerate(row):
                        if isinstance(cell, str) and cell.startswith("#"):
                            sheet.write_formula(at, column, "=1/0", None, cell)
                        else:
                            sheet.write(at, column, cell)
        return tmp_path / "book.xlsx"

    return write


def test_the_first_visible_sheet_with_a_table_is_read(book_of):
    path = book_of(hidden=["old"], about=ABOUT, blank=[], old=DATA[:9], march=DATA[:10], april=DATA)
    with pytest.warns(ct.TableWarning, match="Read the sheet 'march', not 'about', 'april'. sheet="):
        assert ct.read_table(path).rows() == list(map(tuple, DATA[1:10]))
    assert [len(ct.read_table(path, sheet=sheet)) for sheet in ("April", 1, "3")] == [12, 3, 8]
    with pytest.raises(ct.InputError, match=r"no sheet 'may'.*'march'"):
        ct.read_table(path, sheet="may")
    with pytest.raises(ct.InputError, match="'blank' is empty"):
        ct.read_table(path, sheet="blank")


def test_only_workbooks_have_sheets(file_of):
    with pytest.raises(ct.InputError, match="Leave out sheet="):
        ct.read_table(file_of("a\n1\n"), sheet="x")


def test_titles_margins_and_totals(book_of):
    rows = [[], ["Customers"], [], *DATA, [], ["Total", None, 99], ["Source: the shop"]]
    table = open_table(book_of(data=[[None, *row] for row in rows]))
    assert (table.names, table.typed()[0].rows()) == (DATA[0], list(map(tuple, DATA[1:])))
    assert table.row_numbers.to_list() == list(range(5, 17))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ([1e-12, 1.234, 123456789.125, 1e25], None),
        ([123456789012345, 7], None),
        ([date(2024, 2, 1), None, date(1987, 3, 4)], None),
        ([datetime(2024, 2, 1), datetime(2024, 2, 1, 14, 30)], None),
        ([date(2024, 2, 1), "13/02/2024"], [date(2024, 2, 1), date(2024, 2, 13)]),
        ([time(14, 30), time(9, 0)], ["14:30:00", "09:00:00"]),
        ([True, False], ["true", "false"]),
        (["00021", "10022"], None),
        (["a\r\nb", "c"], ["a\nb", "c"]),
        ([1.5, "2.5", " 3 ", "$1,200.50"], [1.5, 2.5, 3, 1200.5]),
        ([1.234, 0.5, "1.234,5", "1.234", "2,5"], [1.234, 0.5, 1234.5, 1234, 2.5]),
        ([1, "#DIV/0!", "#N/A", 4], [1, None, None, 4]),
    ],
)
def test_cells(book_of, cells, values):
    path = book_of(data=[["x", "y"], *[[cell, 1.234] for cell in cells]])
    table = ct.read_table(path)
    assert (table["x"].to_list(), set(table["y"])) == (values or cells, {1.234})


def test_the_decimal_option_leaves_true_numbers_alone(book_of):
    table = open_table(book_of(data=[["x"], [1.234], [2.5], ["1.234"]]), ReadOptions(decimal="comma"))
    assert table.column("x").values.to_list() == [1.234, 2.5, 1234]


def test_a_cut_workbook_is_named(book_of, file_of):
    with pytest.raises(ct.InputError, match=r"cut\.xlsx: This is a damaged workbook"):
        ct.read_table(file_of(book_of(data=DATA).read_bytes()[:2000], "cut.xlsx"))


def write_xls(path, sheets):
    book, day = xlwt.Workbook(), xlwt.easyxf(num_format_str="dd/mm/yyyy hh:mm")
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for at, row in enumerate(rows):
            for column, cell in enumerate(row):
                sheet.write(at, column, cell, day if isinstance(cell, date) else xlwt.Style.default_style)
    book.save(path)


def write_ods(path, sheets):
    def written(cell):
        if cell is None:
            return "<table:table-cell/>"
        kind = {str: "string", bool: "boolean", date: "date", datetime: "date"}.get(type(cell), "float")
        value = cell.isoformat() if kind == "date" else str(cell).lower()
        stored = {"string": "", "float": f'office:value="{value}"'}.get(kind, f'office:{kind}-value="{value}"')
        return f'<table:table-cell office:value-type="{kind}" {stored}><text:p>{cell}</text:p></table:table-cell>'

    # LibreOffice fills each row and sheet up with repeats of an empty cell.
    rest = '<table:table-cell table:number-columns-repeated="1000"/></table:table-row>'
    tables = "".join(
        f'<table:table table:name="{name}">'
        + "".join(f"<table:table-row>{''.join(map(written, row))}{rest}" for row in rows)
        + f'<table:table-row table:number-rows-repeated="1048000">{rest}</table:table>'
        for name, rows in sheets.items()
    )
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text", "manifest")
    )
    body = f"<office:body><office:spreadsheet>{tables}</office:spreadsheet></office:body>"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", f"<manifest:manifest {spaces}/>")
        archive.writestr("content.xml", f"<office:document-content {spaces}>{body}</office:document-content>")


@pytest.mark.parametrize("write", [write_xls, write_ods])
def test_old_excel_and_opendocument(tmp_path, write):
    columns = {
        "name": ["Zoë", "Ann", "Bo"],
        "n": [1, None, 123456789012],
        "x": [1.234, 1e-12, -7.5],
        "day": [date(2024, 2, 1), date(1987, 3, 4), None],
        "moment": [datetime(2024, 2, 1, 14, 30), datetime(2024, 2, 2), datetime(2024, 2, 3, 6)],
        "zip": ["00021", "10022", "00500"],
    }
    rows = [[*row, flag] for *row, flag in zip(*columns.values(), [True, False, True], strict=True)]
    data = [[], ["Customers"], [], [*columns, "flag"], *rows]
    write(tmp_path / "book", {"about": [["Read me"]], "data": [[None, *row] for row in data]})
    table = open_table(tmp_path / "book")
    assert table.typed()[0].to_dict(as_series=False) == columns | {"flag": ["true", "false", "true"]}
    assert (table.row_numbers.to_list(), table.notes[0][:22]) == ([5, 6, 7], "Read the sheet 'data',")


@pytest.mark.parametrize("is_1904", [False, True])
@pytest.mark.parametrize("shown", ["[h]:mm:ss", "h:mm"])
def test_durations_in_either_calendar(tmp_path, is_1904, shown):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"date_1904": is_1904}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["took", "on"])
        sheet.write_column(1, 0, [94_560 / 86_400, 0.125, 2, 1.5 / 86_400], book.add_format({"num_format": shown}))
        sheet.write_column(1, 1, [date(2024, 2, 1)] * 4, book.add_format({"num_format": "d/m/yy"}))
    took = ["26:16:00", "3:00:00", "48:00:00", "0:00:01.500"]
    assert open_table(tmp_path / "book.xlsx").cells.rows() == [(cell, "2024-02-01") for cell in took]


def test_merged_cells_give_their_value_to_each_row(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for span, value in {"B1:B2": "region", "C1:D1": "Q1", "B3:B5": "North", "B7:B8": "South"}.items():
            sheet.merge_range(span, value)
        sheet.write_column("C2", ["sales", *range(6)])
        sheet.write_column("D2", ["cost", *range(6)])
    table = ct.read_table(tmp_path / "book.xlsx")
    assert table.columns == ["region", "sales", "cost"]
    assert table["region"].to_list() == ["North"] * 3 + [None] + ["South"] * 2


def rewritten(path, old, new):
    result = io.BytesIO()
    with zipfile.ZipFile(path) as before, zipfile.ZipFile(result, "w") as after:
        for name in before.namelist():
            after.writestr(name, before.read(name).replace(old, new))
    path.write_bytes(result.getvalue())
    return path


def test_merged_cells_in_opendocument(tmp_path):
    write_ods(tmp_path / "book", {"data": [[], ["n", "region"], [1, "North"], [2, None], [3, None]]})
    cell = b" ><text:p>North"
    path = rewritten(tmp_path / "book", cell, b' table:number-rows-spanned="2"' + cell)
    assert ct.read_table(path).rows() == [(1, "North"), (2, "North"), (3, None)]


@pytest.mark.parametrize("saved", [b"<v>0</v>", b"<v/>", b""])
def test_formulas_that_were_never_calculated_are_missing(book_of, saved):
    path = book_of(about=[["Read me"]], data=[["n", "twice"], *[[n, f"=2*A{n + 1}"] for n in range(1, 5)]])
    table = open_table(rewritten(path, b"<v>0</v></c></row>", saved + b"</c></row>"), ReadOptions(sheet="data"))
    assert table.cells.rows() == [(str(n), None) for n in range(1, 5)]
    assert "4 formulas in the sheet's column B as missing: the workbook was never calculated" in table.notes[0]


def test_a_calculated_zero_stays(book_of):
    path = rewritten(book_of(data=[["n", "none"], [1, "=0*A2"], [2, "=0*A3"]]), b' fullCalcOnLoad="1"', b"")
    assert ct.read_table(path).rows() == [(1, 0), (2, 0)]


@pytest.mark.parametrize("error", ["#SPILL!", "#CALC!", "#NAME?"])
def test_errors_are_missing_and_keep_their_text(book_of, error):
    path = rewritten(book_of(data=[["n", "x"], [1, 5], [2, "#DIV/0!"], [3, 6]]), b"#DIV/0!", error.encode())
    assert (open_table(path).cells["x"][1], ct.read_table(path)["x"].to_list()) == (error, [5, None, 6])


def test_a_stray_note_far_from_the_table(tmp_path):
    for place in ("Z900", "XFD1048576"):
        with xlsxwriter.Workbook(tmp_path / f"{place}.xlsx") as book:
            sheet = book.add_worksheet()
            for at, row in enumerate(DATA):
                sheet.write_row(at, 0, row)
            sheet.write(place, "checked")
    assert open_table(tmp_path / "Z900.xlsx").typed()[0].rows() == list(map(tuple, DATA[1:]))
    with pytest.raises(ct.InputError, match="spans more than 100,000,000 cells"):
        open_table(tmp_path / "XFD1048576.xlsx")
