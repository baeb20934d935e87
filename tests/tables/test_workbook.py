from datetime import date, datetime, time

import pytest
import xlsxwriter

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
