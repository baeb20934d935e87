import pytest

import centroidal as ct
from centroidal.tables.io.reading import open_table


@pytest.mark.parametrize("cell", ["£35.98", "35.98 €", "Málaga", "Größe", "21 °C", "5 µg", "¥900", "½", "Ærø", "“é”"])
@pytest.mark.parametrize("n_rows", [1, 60])
def test_western_files_are_always_right(file_of, cell, n_rows):
    table = open_table(file_of(("n,x\n" + f"1,{cell}\n" * n_rows).encode("cp1252")))
    assert table.cells["x"].to_list() == [cell] * n_rows
    assert table.notes[0].startswith("Read the file as Windows-1252, which gives '")


@pytest.mark.parametrize(
    ("name", "cells", "example"),
    [
        ("Größe", ["Zoë"] * 20, "'Größe'"),
        ("town", ["Málaga", "Madrid"] * 10, "'Málaga'"),
        ("who", ["Zoë", *["Ann"] * 19], "'ë'"),
        ("who", ["José Ek", "josé@example.com"] * 10, "'é'"),
    ],
)
def test_the_example_identifies_nobody(file_of, read_both_ways, name, cells, example):
    text = f"n,{name}\n" + "".join(f"1,{cell}\n" for cell in cells)
    notes = read_both_ways(file_of(text.encode("cp1252")), 20).notes
    assert notes == [f"Read the file as Windows-1252, which gives {example}. If that is wrong, name its encoding=."]


def test_another_code_page_shows_in_the_note(file_of):
    path = file_of(("town,n\n" + "Łódź,1\n" * 12).encode("cp1250"))
    with pytest.warns(ct.TableWarning, match="'£ódŸ'.*encoding="):
        ct.read_table(path)
    assert ct.read_table(path, encoding="cp1250").row(0) == ("Łódź", 1)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_first_accent_after_megabytes(file_of, read_both_ways, encoding):
    text = "name,n\n" + f"{'x' * 900},1\n" * 2500 + "Zoë,2\n"
    table = read_both_ways(file_of(text.encode(encoding)), 1 << 19, separator=",")
    assert (table.cells.row(-1), len(table.notes)) == (("Zoë", "2"), encoding != "utf-8")


@pytest.mark.parametrize("chunk_bytes", range(12, 16))
def test_a_block_may_end_inside_a_letter_or_a_line_end(file_of, read_both_ways, chunk_bytes):
    table = read_both_ways(file_of("n,town\r\n1,a\r\n2,東\r\n3,京\r\n"), chunk_bytes)
    assert (table.cells["town"].to_list(), table.lines["total"]) == (["a", "東", "京"], 4)


@pytest.mark.parametrize("end", ['"b"\x1a', "b\r\n\x1a", "b\x1a", "b\n\x1a\x1a\x1a"])
def test_ctrl_z_ends_a_file(file_of, end):
    assert ct.read_table(file_of(f"n,x\n1,a\n2,{end}")).rows() == [(1, "a"), (2, "b")]
