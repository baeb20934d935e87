"""Time, memory and inertia of one piece of work, taken inside the process that does it."""

import ctypes
import gc
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

Record = dict[str, Any]

RUNS = 3
SHORT_SECONDS = 1.0
LONG_SECONDS = 10.0
CHUNK_ROWS = 4096


class Outcome(NamedTuple):
    centers: np.ndarray
    labels: np.ndarray | None = None
    n_iter: int | None = None


def best_run(work: Callable[[], Any], compiles: bool = False) -> tuple[Record, Any]:
    """The best time of a few runs after a warm-up, the peak extra memory of the first, and the work's result.

    A long warm-up is itself taken as the one run, unless the library `compiles` on first use.
    """
    record, result = one_run(work)
    if record["seconds"] > LONG_SECONDS and not compiles:
        return record, result
    del result
    record, result = one_run(work)
    times = [record["seconds"]]
    while sum(times) < SHORT_SECONDS or (len(times) < RUNS and sum(times) < LONG_SECONDS):
        times.append(timed(work)[0])
    return record | {"seconds": min(times)}, result


def one_run(work: Callable[[], Any]) -> tuple[Record, Any]:
    """Time and peak extra resident memory. Memory that a library keeps in a pool of its own is not seen twice."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # Otherwise what an earlier run freed is reused unseen.
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = _megabytes("VmRSS")
    seconds, result = timed(work)
    return {"seconds": seconds, "extra_mb": max(_megabytes("VmHWM") - before, 0.0)}, result


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    result = work()
    return time.perf_counter() - began, result


def inertia(X: np.ndarray, outcome: Outcome) -> float:
    """In float64 over all rows, by the library's own labels or, if it gave none, by the nearest centres."""
    centers = outcome.centers.astype(np.float64)
    norms = np.square(centers).sum(axis=1)
    total = 0.0
    for first in range(0, len(X), CHUNK_ROWS):
        chunk = X[first : first + CHUNK_ROWS].astype(np.float64)
        if outcome.labels is None:
            labels = (norms - 2 * chunk @ centers.T).argmin(axis=1)
        else:
            labels = outcome.labels[first : first + CHUNK_ROWS]
        total += float(np.square(chunk - centers[labels]).sum())
    return total


def _megabytes(field: str) -> float:
    (kibibytes,) = re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024 / 1e6
