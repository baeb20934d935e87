import zipfile
from datetime import date, datetime, time

import pytest
import xlsxwriter
import xlwt

import centroidal as ct
from centroidal.tables.options import ReadOptions
from centroidal.tables.reading import open_table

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
    with pytest.warns(ct.TableWarning, match="Read the sheet 'march', not 'about', 'april'. --sheet"):
        assert ct.read_table(path).rows() == list(map(tuple, DATA[1:10]))
    assert [len(ct.read_table(path, sheet=sheet)) for sheet in ("April", 1, "3")] == [12, 3, 8]
    with pytest.raises(ct.InputError, match=r"no sheet 'may'.*'march'"):
        ct.read_table(path, sheet="may")
    with pytest.raises(ct.InputError, match="'blank' is empty"):
        ct.read_table(path, sheet="blank")


def test_only_workbooks_have_sheets(file_of):
    with pytest.raises(ct.InputError, match="Leave out --sheet"):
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
