"""Labelling a file with a model, a chunk at a time."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any

import polars as pl

from centroidal.tables.io.writing import blocks_with, write_blocks
from centroidal.tables.parsing.options import ReadOptions
from centroidal.tables.sampling import draw_sample
from centroidal.targets import nearest_existing
from centroidal.workflows.table.model import Model
from centroidal.workflows.table.predict import Predictor
from centroidal.workflows.table.streaming.resources import Resources


def predict_file(
    model: Model,
    file: Path,
    reading: ReadOptions,
    out: Path,
    insist: bool,
    as_of: date | str | None,
    resources: Resources,
) -> tuple[dict[str, Any], list[str], list[str]]:
    """Write the rows with their results to `out`. Returns the summary, the file's columns and the added ones."""
    scorer, summary, added = Predictor(model, insist, as_of, resources.n_threads), dict[str, Any](), list[str]()
    with resources.chunks(file, reading, resources.scratch_near(nearest_existing(out.parent))) as chunks:
        scorer.settle(chunks, draw_sample(chunks))

        def blocks() -> Iterator[pl.DataFrame]:
            for chunk, read in chunks.map(lambda _, chunk: (own := chunk.unpacked(), scorer.read(own)), "assigning"):
                results = scorer.score(chunk, read).to_frame()
                added[:] = results.columns
                yield from blocks_with(chunk, results, chunks.n_rows)
            summary.update(scorer.finish())  # here, so that a fault leaves no file

        out.parent.mkdir(parents=True, exist_ok=True)
        write_blocks(out, blocks(), is_streamed=True)
        return summary, chunks.names, added
