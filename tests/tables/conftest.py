import polars as pl
import pytest

from centroidal.tables.chunks import open_chunks
from centroidal.tables.io.reading import open_table
from centroidal.tables.parsing.options import ReadOptions


@pytest.fixture
def read_both_ways():
    """The table of a whole read, once chunks have given the same."""

    def read(path, chunk_bytes=150, **options):
        whole = open_table(path, ReadOptions(**options))
        with open_chunks(path, ReadOptions(**options), chunk_bytes) as chunks:
            assert pl.concat([chunk.cells for chunk in chunks]).equals(whole.cells)
            assert (chunks.n_rows, chunks[0].notes, chunks[0].lines) == (whole.n_rows, whole.notes, whole.lines)
        return whole

    return read
