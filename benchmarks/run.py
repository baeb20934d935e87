"""One suite's run: which measurements are wanted, a process for each, and where their results are kept."""

import json
import os
import platform
import re
import sys
from collections.abc import Callable, Collection
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from benchmarks.libraries import DISTRIBUTIONS, OURS
from benchmarks.measure import Record
from centroidal.files import atomic_write


@dataclass
class Run:
    """`records[case][entry]` is a measurement. An entry is a library's name, then perhaps a space and a mode."""

    suite: str
    cases: list[str]
    libraries: list[str]
    variant: int
    data: Path | None
    store: Path | None
    failed: bool = False
    records: dict[str, dict[str, Record]] = field(init=False)

    def __post_init__(self) -> None:
        stored = read_store(self.store).get(f"variant {self.variant}", {}).get(self.suite, {})
        self.records = {
            case: {entry: record | {"stored": True} for entry, record in stored.get(case, {}).items()}
            for case in self.cases
        }

    def measure(self, case: str, entry: str, job: Callable[..., Record], **options: Any) -> None:
        """Call `job(library, case, variant, **options)` in a fresh process, if that library is wanted."""
        library = entry.split()[0]
        if library not in self.libraries:
            return
        print(f"{self.suite}: {case}, {entry}", file=sys.stderr, flush=True)
        self.records[case].pop(entry, None)
        try:
            with ProcessPoolExecutor(1, get_context("spawn"), initializer=_silence_output) as process:
                record = process.submit(job, library, case, self.variant, **options).result()
        except Exception as error:  # One library's crash must not cost the other figures.
            print(f"FAILED: {case}, {entry}: {error!r}", flush=True)
            self.failed = True
            self._keep(case, entry, None)
            return
        self.records[case][entry] = record | {"version": version(DISTRIBUTIONS[library]), "machine": _machine()}
        self._keep(case, entry, self.records[case][entry])

    def ratios(self, top: str, bottom: str, figure: str = "seconds") -> dict[str, float]:
        """One entry's figure over another's, for each case that has both."""
        return {
            case: entries[top][figure] / entries[bottom][figure]
            for case, entries in self.records.items()
            if top in entries and bottom in entries
        }

    def speedups(self, peers: Collection[str] = ()) -> dict[str, float]:
        """For each case, the time of the fastest of `peers`, or of all other libraries' entries, over ours."""
        found = {}
        for case, entries in self.records.items():
            rivals = [entry for entry in entries if (entry in peers if peers else entry.split()[0] != OURS)]
            if rivals and OURS in entries:
                found[case] = min(entries[entry]["seconds"] for entry in rivals) / entries[OURS]["seconds"]
        return found

    def _keep(self, case: str, entry: str, record: Record | None) -> None:
        if self.store is None:
            return
        results = read_store(self.store)
        entries = results.setdefault(f"variant {self.variant}", {}).setdefault(self.suite, {}).setdefault(case, {})
        if record is None:
            entries.pop(entry, None)
        else:
            entries[entry] = record
        with atomic_write(self.store) as file:
            file.write(json.dumps(results, indent=1).encode() + b"\n")


def read_store(path: Path | None) -> dict[str, Any]:
    return json.loads(path.read_text()) if path and path.exists() else {}


def _silence_output() -> None:
    """Some libraries print notices from C++, which would land amid the tables. Errors still show."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return ", ".join([*models[:1], platform.machine(), f"{len(os.sched_getaffinity(0))} cores"])
