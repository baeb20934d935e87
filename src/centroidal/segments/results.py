"""Where results go: never over an input, over earlier results only on request, and all of them or none."""

import json
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from centroidal.errors import InputError
from centroidal.segments.segmentation import Segmentation
from centroidal.tables.sources import STANDARD_INPUT, input_files, names_many
from centroidal.tables.table import Table
from centroidal.tables.writing import label_column, write_rows

_RESULT_NAMES = ("clusters.csv", "clusters.parquet", "report.html", "summary.json", "model.json")


def check_target(target: Path, inputs: Iterable[Path], force: bool) -> None:
    """Refuse a file that must not or cannot be written, before any long work."""
    files = (file for source in inputs for file in input_files(source))
    if target.exists() and any(file.exists() and target.samefile(file) for file in files):
        raise InputError(f"{target} is an input, and inputs are never replaced. Choose another place with -o.")
    if target.exists() and not target.is_file():
        raise InputError(f"{target} exists and is not a regular file. Choose another place with -o.")
    if os.path.lexists(target) and not force:
        raise InputError(f"{target} already exists. Replace it with --force, or choose another place with -o.")
    folder = _nearest_existing(target.parent)
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write in {folder}: it is not a writable folder. Choose another place with -o.")


def added_columns(segmentation: Segmentation) -> pl.DataFrame:
    labels = {"cluster": segmentation.labels, "previous_cluster": segmentation.previous_labels}
    return pl.DataFrame([label_column(name, values) for name, values in labels.items() if values is not None])


def _stem(source: Path) -> str:
    if source == STANDARD_INPUT:
        return "stdin"
    stem = Path(source.name.removesuffix(".gz")).stem
    return (re.sub(r"[*?\[\]]", "", stem).strip("-_.") if names_many(source) else stem) or "table"


def _nearest_existing(path: Path) -> Path:
    return next(place for place in (path, *path.parents) if os.path.lexists(place))


@dataclass(frozen=True)
class ResultFolder:
    path: Path

    @classmethod
    def choose(cls, wanted: Path | None, source: Path, force: bool, like: Path | None = None) -> "ResultFolder":
        """`wanted`, or else a fresh name in the working folder: sales-clusters, sales-clusters-2 and so on."""
        if wanted is None:
            stem = f"{_stem(source)}-clusters"
            wanted, number = Path(stem), 1
            while os.path.lexists(wanted):
                number += 1
                wanted = Path(f"{stem}-{number}")
        for name in _RESULT_NAMES:
            check_target(wanted / name, [source, like or source], force)
        return cls(wanted)

    def write(self, table: Table, segmentation: Segmentation) -> list[str]:
        """Write the results, and return their names."""
        names = ["clusters.parquet" if table.form == "parquet" else "clusters.csv", *_RESULT_NAMES[2:]]
        try:
            with TemporaryDirectory(prefix=".centroidal-", dir=_nearest_existing(self.path)) as folder:
                drafts = Path(folder)
                write_rows(table, drafts / names[0], added_columns(segmentation))
                (drafts / "summary.json").write_text(json.dumps(segmentation.summary, indent=2) + "\n", "utf-8")
                segmentation.report(drafts / "report.html")
                segmentation.save(drafts / "model.json")
                self.path.mkdir(parents=True, exist_ok=True)
                for name in _RESULT_NAMES:
                    if name in names:
                        (drafts / name).replace(self.path / name)
                    else:  # An earlier run's rows in the other format would contradict the new model.
                        (self.path / name).unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write {self.path}: {error.strerror or error}.") from None
        return names
