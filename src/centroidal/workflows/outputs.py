"""The files that a fit writes, and the places where they may go."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from centroidal import targets
from centroidal.tables.io.sources import STANDARD_INPUT, input_files, names_many
from centroidal.tables.io.vectors import ARRAY_RESULTS, shard_paths
from centroidal.targets.claims import PlaceError, claim
from centroidal.targets.record import earlier_results
from centroidal.text.folders import files_in, holds_documents

WORKBOOK_NAME = "segments.xlsx"
_RESULT_NAMES = (
    "clusters.csv",
    "clusters.parquet",
    WORKBOOK_NAME,
    *ARRAY_RESULTS,
    "report.html",
    "summary.json",
    "model.json",
)


def check_target(target: Path, inputs: Iterable[Path], force: bool, given_as: str = "out") -> None:
    """Refuse a file that must not or cannot be written, before any long work."""
    try:
        targets.check_target(target, (file for source in inputs for file in _files_read(source)), force)
    except PlaceError as error:
        raise PlaceError(error.lead, given_as) from None


def _files_read(source: Path) -> list[Path]:
    """Earlier results that lie in a folder of documents are not among them."""
    return files_in(source) if holds_documents(source) else shard_paths(source) or input_files(source)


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
    def choose(
        cls, wanted: Path | None, source: Path, force: bool, like: Path | None, names: Callable[[Path], set[str]]
    ) -> Self:
        """Claim `wanted`, or else a fresh name in the working folder: sales-clusters, sales-clusters-2 and so on.

        `names` gives the results of a fit of `source`, as far as can be told before it is read.
        """
        wanted = wanted or targets.fresh_name(f"{_stem(source)}-clusters")
        targets.claim_folder(wanted)
        for name in _RESULT_NAMES:
            claim(wanted / name)  # against a command that writes one file, such as predict
        touched = earlier_results(wanted, _RESULT_NAMES)
        if any(os.path.lexists(wanted / name) for name in _RESULT_NAMES if name not in touched):
            touched |= names(source)
        inputs = (file for given in (source, like) if given and touched for file in _files_read(given))
        targets.check_results(wanted, sorted(touched), inputs, force)
        return cls(wanted)

    def drafts(self) -> AbstractContextManager[Path]:
        return targets.drafted(self.path, _RESULT_NAMES, self.write_plot)

    def described(self, drafts: Path) -> str:
        return f"{', '.join(name for name in _RESULT_NAMES if (drafts / name).exists())} in {self.path}"
