"""Which files of a folder an earlier run wrote. Each run leaves a record of them beside its results.

Where there is no record, results are known by their content: release 0.1.0 left none, and a copy may have lost it.
"""

import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from centroidal.working_folders import fingerprint

RECORD_NAME = ".written-by-centroidal.json"
SUMMARY_NAME = "summary.json"

_MARKS = {"model.json": b'{"format": "centroidal', "report.html": b'<main class="centroidal">'}
_REGIONS = ("overlay.png", "labels.png", "labels.tif", "labels.npy")
_HEAD_BYTES = 1 << 20
_PICTURE_SECONDS = 60  # between a command's summary and its pictures, and a second more for each of them


def earlier_results(folder: Path, names: Iterable[str]) -> set[str]:
    """Those of `names` that are in `folder` as a run left them."""
    if not (present := {name for name in names if os.path.lexists(folder / name)}):
        return set()
    if (record := _read(folder)) is None:
        return recognised(folder, present)
    return {name for name in present if name in record and record[name] == fingerprint(folder / name)}


def write_record(drafts: Path, folder: Path, outgoing: Iterable[str]) -> None:
    """Record the files in `drafts`, and the results of other commands that stay in `folder`."""
    record = _read(folder) or {}
    record = {name: record[name] for name in record.keys() - outgoing}
    record |= {file.name: fingerprint(file) for file in drafts.iterdir()}
    (drafts / RECORD_NAME).write_text(json.dumps(record, indent=2, sort_keys=True) + "\n")


def _read(folder: Path) -> dict[str, str | None] | None:
    try:
        record = json.loads((folder / RECORD_NAME).read_bytes())
    except (OSError, ValueError):
        return None
    return record if isinstance(record, dict) else None


def recognised(folder: Path, names: set[str]) -> set[str]:
    """Those of `names` that belong to the folder's summary, if that is one of ours."""
    try:
        summary = json.loads((folder / SUMMARY_NAME).read_bytes())
        if len(summary["sizes"]) != summary["k"] or "warnings" not in summary:
            return set()
        found = [SUMMARY_NAME, *(_of_table if "inertia" in summary else _of_pictures)(folder, summary)]
    except (OSError, ValueError, LookupError, TypeError):
        return set()
    return {name for name in names.intersection(found) if not (folder / name).is_symlink()}


def _of_table(folder: Path, summary: dict[str, Any]) -> list[str]:
    marked = [name for name, mark in _MARKS.items() if mark in _head(folder / name)]
    rows = [folder / name for name in ("clusters.csv", "clusters.parquet") if _has_sizes(folder / name, summary)]
    # A run writes its rows once. Of two such files, the later is the user's conversion of the earlier.
    return marked + [file.name for file in sorted(rows, key=lambda file: file.stat().st_mtime_ns)[:1]]


def _of_pictures(folder: Path, summary: dict[str, Any]) -> list[str]:
    """Pictures bear no mark, so they are known by their names and by having been written with the summary."""
    if "pictures" in summary:
        listed = ["groups.csv"] if _has_sizes(folder / "groups.csv", summary) else []
        files = [folder / f"group-{label}.jpg" for label in range(summary["k"])]
    else:
        listed, files = [], [folder / name for name in _REGIONS if summary["bands"]]
    written, most = (folder / SUMMARY_NAME).stat().st_mtime, _PICTURE_SECONDS + len(files)
    return listed + [file.name for file in files if file.is_file() and abs(file.stat().st_mtime - written) < most]


def _head(file: Path) -> bytes:
    if not file.is_file():
        return b""
    with file.open("rb") as stream:
        return stream.read(_HEAD_BYTES)


def _has_sizes(file: Path, summary: dict[str, Any]) -> bool:
    """Whether a column of this table holds clusters of just the summary's sizes."""
    if not file.is_file():
        return False
    import polars as pl

    wanted = {str(cluster): size for cluster, size in enumerate(summary["sizes"]) if size}
    try:
        is_csv = file.suffix == ".csv"
        rows = pl.scan_csv(file, infer_schema=False, glob=False) if is_csv else pl.scan_parquet(file, glob=False)
        counts = (
            rows.group_by(pl.col(name).cast(pl.String)).len().collect(engine="streaming").rows()
            for name in reversed(rows.collect_schema().names())
            if name.startswith("cluster")
        )
        return any({label: n for label, n in own if label not in (None, "", "-1")} == wanted for own in counts)
    except pl.exceptions.PolarsError:
        return False
