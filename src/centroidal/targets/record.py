"""Which files of a folder an earlier run wrote. Each run leaves a record of them beside its results."""

import json
import os
from collections.abc import Iterable
from pathlib import Path

from centroidal.targets.unrecorded import recognised
from centroidal.working_folders import fingerprint

RECORD_NAME = ".written-by-centroidal.json"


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
