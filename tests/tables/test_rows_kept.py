"""No row of data is lost, and no other row is taken for one."""

import random

import pytest

import centroidal as ct

DRAW = random.Random(0)
GROUPS = {
    region: [(region, f"{region[0]}{at}", DRAW.randint(10, 99), DRAW.randint(100, 999)) for at in range(size)]
    for region, size in {"North": 9, "South": 1, "East": 12, "West": 6}.items()
}
DATA = [row for rows in GROUPS.values() for row in rows]
NAMES = ("region", "store", "sales", "units")


def text_of(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def cells_of(rows):
    return [tuple(str(cell) or None for cell in row) for row in rows]


def total(label, rows, second="", divisor=1):
    return (label, second, *(round(sum(row[at] for row in rows) / divisor, 1) for at in (2, 3)))


def grouped(group):
    return [row for region, rows in GROUPS.items() for row in group(region, rows)]


EXCEL = [*grouped(lambda name, rows: [*rows, total(f"{name} Total", rows)]), total("Grand Total", DATA)]
WITH_TOTALS = {
    "Excel's": EXCEL,
    "above": [*grouped(lambda name, rows: [total(f"Total {name}", rows), *rows]), total("Total", DATA)],
    "first": [total("Total", DATA), *DATA],
    "second column": grouped(lambda name, rows: [*rows, total(name, rows, "Subtotal")]),
    "unlabelled": grouped(lambda _, rows: [*rows, total("", rows)]),
    "means": grouped(lambda name, rows: [*rows, total(f"{name} Average", rows, divisor=len(rows))]),
    "nested": [*EXCEL[:12], total("A Total", DATA[:10]), *EXCEL[12:-1], total("B Total", DATA[10:]), EXCEL[-1]],
}


@pytest.mark.parametrize("form", WITH_TOTALS)
def test_rows_that_add_up_are_totals(file_of, read_both_ways, form):
    table = read_both_ways(file_of(text_of([NAMES, *WITH_TOTALS[form]])))
    assert table.cells.rows() == cells_of(DATA)
    assert table.lines["skipped"] == len(WITH_TOTALS[form]) - len(DATA)


@pytest.mark.parametrize(
    "labels",
    [
        ["Subtotal gastrectomy", "Total gastrectomy", "Biopsy"],
        ["Total", "Shell", "Esso"],
        ["Average", "Good", "Poor"],
        ["", "a", "b"],
        [*(f"Total Care {at}" for at in range(20)), *"abcdefghijklmnopqrstuvwxyz"],
    ],
)
def test_a_label_alone_makes_no_total(file_of, read_both_ways, labels):
    draw = random.Random(1)
    rows = [(draw.choice(labels), draw.randint(1, 4), draw.randint(1, 4)) for _ in range(120)]
    assert read_both_ways(file_of(text_of([("what", "a", "b"), *rows]))).cells.rows() == cells_of(rows)


def test_a_subtotal_that_does_not_add_up_stops_the_read(file_of, read_both_ways):
    path = file_of(text_of([NAMES, *EXCEL[:9], ("North Total", "", 5, 5), *EXCEL[10:-1]]))
    with pytest.raises(ct.InputError, match=r"Row 11 is labelled 'North Total'.*totals='skip'"):
        ct.read_table(path)
    assert read_both_ways(path, totals="skip").cells.rows() == cells_of(DATA)
    assert read_both_ways(path, totals="keep").n_rows == len(DATA) + 4


@pytest.mark.parametrize("order", [(0, 1, 3, 2), (3, 2, 1, 0), (1, 3, 0)])
def test_a_second_header_in_another_order(file_of, read_both_ways, order):
    second = [[row[at] for at in order] for row in [[name.upper() for name in NAMES], *DATA[10:20]]]
    table = read_both_ways(file_of(text_of([NAMES, *DATA[:10], *second, NAMES, *DATA[20:]])))
    middle = [[cell if at in order else "" for at, cell in enumerate(row)] for row in DATA[10:20]]
    assert table.cells.rows() == cells_of([*DATA[:10], *middle, *DATA[20:]])


def test_a_second_header_with_a_new_name_stops_the_read(file_of):
    with pytest.raises(ct.InputError, match="Row 30 is a second header"):
        ct.read_table(file_of(text_of([NAMES, *DATA, (*NAMES[:3], "staff"), *DATA])))


def test_a_ranking_of_the_names_is_data(file_of):
    rows = [("tea", "milk", "juice"), ("milk", "tea", "juice"), ("juice", "milk", "tea")]
    assert ct.read_table(file_of(text_of(rows))).rows() == rows[1:]


@pytest.mark.parametrize("separator", "\t,;")
@pytest.mark.parametrize(
    "cells",
    [
        {(3, 0): '"', (20, 0): '"'},
        {(3, 1): '"', (4, 1): '"', (27, 1): '"'},
        {(5, 0): '"', (5, 1): '"'},
        {(2, 1): '"Big Al', (9, 1): 'pipe 5"'},
    ],
    ids=["two dittos", "three", "side by side", "unclosed"],
)
def test_stray_quotes_swallow_nothing(file_of, read_both_ways, separator, cells):
    rows = [[cells.get((at, column), cell) for column, cell in enumerate(row)] for at, row in enumerate(DATA)]
    table = read_both_ways(file_of(text_of([NAMES, *rows], separator)))
    assert table.cells.rows() == cells_of(rows)
    assert table.notes[0].startswith("Took the quotes in")


def test_an_address_of_two_lines_is_one_cell(file_of):
    table = ct.read_table(file_of('n,address\n1,"12 High St\nLeeds, UK"\n2,"4 Elm Rd\n5, Hull"\n'))
    assert table["address"].to_list() == ["12 High St\nLeeds, UK", "4 Elm Rd\n5, Hull"]


def test_our_own_guard_is_no_part_of_a_name(file_of):
    assert ct.read_table(file_of("'=x,'+ve,'@at,'a\n1,2,3,4\n")).columns == ["=x", "+ve", "@at", "'a"]


@pytest.mark.parametrize("cell", ["x", '"x,""y""\n,z"'])
def test_rows_that_end_early_are_noted_and_empty_cells_are_not(file_of, read_both_ways, cell):
    def notes(rows):
        table = read_both_ways(file_of(text_of([["Stores"], [], (*NAMES, ""), *rows, [], ["Source: us"]])))
        return [note for note in table.notes if "too few cells" in note]

    rows = [(region, cell, sales, units if at % 5 else "") for at, (region, _, sales, units) in enumerate(DATA)]
    assert not notes(rows)
    rows[6], rows[-1] = rows[6][:2], rows[-1][:3]
    assert notes(rows)[0].startswith("Found too few cells in 2 rows, starting in row 10,")
