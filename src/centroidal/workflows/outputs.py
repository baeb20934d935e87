"""The files that a fit writes, and the places where they may go."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from centroidal import targets
from centroidal.tables.cells.table import Table
from centroidal.tables.io.reading import parquet_parts
from centroidal.tables.io.sources import STANDARD_INPUT, input_files, names_many
from centroidal.tables.io.writing import WRITERS, writer_for
from centroidal.tables.parsing.options import ReadOptions
from centroidal.targets.claims import PlaceError, claim
from centroidal.targets.record import earlier_results
from centroidal.text.folders import files_in, holds_documents
from centroidal.workflows.table.result import Segmentation
from centroidal.workflows.table.source import TableSource, write_results

if TYPE_CHECKING:
    from centroidal.workflows.documents.result import Topics

_RESULT_NAMES = (*(f"clusters{suffix}" for suffix in WRITERS), "report.html", "summary.json", "model.json")


def check_target(target: Path, inputs: Iterable[Path], force: bool, given_as: str = "out") -> None:
    """Refuse a file that must not or cannot be written, before any long work."""
    try:
        targets.check_target(target, (file for source in inputs for file in _files_read(source)), force)
    except PlaceError as error:
        raise PlaceError(error.lead, given_as) from None


def _files_read(source: Path) -> list[Path]:
    """Earlier results that lie in a folder of documents are not among them."""
    return files_in(source) if holds_documents(source) else input_files(source)


def check_rows_target(target: Path, inputs: Iterable[Path], force: bool) -> None:
    """As `check_target`, and refuse a name that promises a format which cannot be written."""
    check_target(target, inputs, force)
    writer_for(target)


def rows_name(table: Table) -> str:
    return "clusters.parquet" if table.form == "parquet" else "clusters.csv"


def _names_written(source: Path, has_report: bool) -> set[str]:
    """The results of a fit of `source`, as far as can be told before it is read."""
    is_parquet = not holds_documents(source) and parquet_parts(source, ReadOptions()) is not None
    report = ["report.html"] if has_report else []
    return {"clusters.parquet" if is_parquet else "clusters.csv", "summary.json", "model.json", *report}


def _stem(source: Path) -> str:
    if source == STANDARD_INPUT:
        return "stdin"
    stem = Path(source.name.removesuffix(".gz")).stem
    return (re.sub(r"[*?\[\]]", "", stem).strip("-_.") if names_many(source) else stem) or "table"


@dataclass(frozen=True)
class ResultFolder:
    path: Path
    write_plot: Callable[[], None] = lambda: None  # outside the folder, and yet all or none with its files

    @classmethod
    def choose(cls, wanted: Path | None, source: Path, force: bool, like: Path | None, has_report: bool) -> Self:
        """Claim `wanted`, or else a fresh name in the working folder: sales-clusters, sales-clusters-2 and so on."""
        wanted = wanted or targets.fresh_name(f"{_stem(source)}-clusters")
        targets.claim_folder(wanted)
        for name in _RESULT_NAMES:
            claim(wanted / name)  # against a command that writes one file, such as predict
        touched = earlier_results(wanted, _RESULT_NAMES)
        if any(os.path.lexists(wanted / name) for name in _RESULT_NAMES if name not in touched):
            touched |= _names_written(source, has_report)
        inputs = (file for given in (source, like) if given and touched for file in _files_read(given))
        targets.check_results(wanted, sorted(touched), inputs, force)
        return cls(wanted)

    def write(self, source: TableSource, result: "Segmentation | Topics") -> list[str]:
        """Write the results, and return their names."""
        with self.drafts() as drafts:
            write_results(source, drafts / rows_name(source.chunks[0]), result.to_frame)
            targets.write_summary(drafts, result.summary)
            result.report(drafts / "report.html")
            result.save(drafts / "model.json")
            return [name for name in _RESULT_NAMES if (drafts / name).exists()]

    def drafts(self) -> AbstractContextManager[Path]:
        return targets.drafted(self.path, _RESULT_NAMES, self.write_plot)
