"""The short cut for columns of plain numbers. The oracle is the full reading, with the short cut taken away."""

from unittest.mock import patch

import polars as pl
from hypothesis import example, given, settings
from hypothesis import strategies as st

from centroidal.tables.io.reading import open_table
from centroidal.tables.parsing import inference
from centroidal.tables.parsing.options import ReadOptions

PLAIN = ["0", "7", "-3", "007", "580", "1.234", "0.123", "2.5", "1.", ".5", "1e5", "1.5E-3", "9" * 20, None]
ODD = ["1,5", "-", "NA", "inf", "1e999", " 4", "+4", "5 kg", "1.2.3", "."]
CELLS = st.tuples(st.lists(st.sampled_from(PLAIN), min_size=1, max_size=4), st.lists(st.sampled_from(ODD), max_size=1))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(CELLS, st.sampled_from([None, ".", ","]), st.sampled_from([{}, {"kind": "number", "dash": "zero"}]))
@example((["2.5"], ["inf"]), None, {})
@example((["7"], ["1,5"]), None, {})
def test_the_short_cut_changes_nothing(cells, decimal, like):
    frame = pl.DataFrame({"x": cells[0] * 16 + cells[1]}, {"x": pl.String})

    def read():
        column = open_table(frame, ReadOptions(decimal=decimal)).column("x", like=like)
        return column.kind, column.values.dtype, column.values.to_list(), column.notes, column.doubt, column.spelling

    with patch.object(inference, "plain_numbers", lambda cells, context: None):
        expected = read()
    assert read() == expected
