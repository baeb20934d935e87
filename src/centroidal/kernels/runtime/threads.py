"""A plain thread pool for serial kernels. OpenMP and `prange` hang after `fork` and abort under concurrent callers."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import count
from math import ceil
from threading import Event
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 512

# Work is counted in multiply-adds. The least is worth a hand-over to a thread; the most keeps Ctrl-C prompt.
_MIN_WORK = 1 << 24
_MAX_WORK = 1 << 31
_SPANS_WANTED = 32


_stop: ContextVar[Event | None] = ContextVar("stop", default=None)


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="centroidal")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


@cache
def allowed_cpus() -> int:
    """The CPU quota of a container or a job, rounded up."""
    try:
        from proclimits import get_cpu_limit
    except ImportError:  # The small environment has what scikit-learn brings, which sees only a container's quota.
        from joblib import cpu_count

        return cpu_count()
    return ceil(get_cpu_limit() or MAX_THREADS)


def default_threads() -> int:
    """The least of the CPU affinity, the quota and OMP_NUM_THREADS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    outermost = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    asked = int(outermost) if outermost.isdecimal() else 0
    return min(cores, asked or cores, allowed_cpus(), MAX_THREADS)


def split(total: int, work_each: float, multiple: int = 1) -> list[tuple[int, int]]:
    """Cut `total` items into (start, stop) spans. The cut ignores the thread count, so results do too."""
    work = min(max(total * work_each / _SPANS_WANTED, _MIN_WORK), _MAX_WORK)
    size = ceil(work / work_each / multiple) * multiple
    return [(start, min(start + size, total)) for start in range(0, total, size)]


def run(task: Callable[..., Result], spans: list[tuple[int, int]], threads: int) -> list[Result]:
    """`task(start, stop)` for every span, on the caller's thread and `threads - 1` others; results in order."""
    if threads == 1 or len(spans) <= 1:
        return [task(*span) for span in spans]
    results: list[Any] = [None] * len(spans)
    tickets = count()
    stopped = Event()

    def work() -> None:
        while not stopped.is_set() and (ticket := next(tickets)) < len(spans):
            results[ticket] = task(*spans[ticket])

    def help_out() -> None:
        _stop.set(stopped)
        work()

    helpers: list[Future[None]] = []
    try:
        with suppress(RuntimeError):  # no new threads at interpreter shutdown: the caller works alone
            for _ in range(min(threads, len(spans)) - 1):
                helpers.append(_pool().submit(copy_context().run, help_out))
        work()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    finally:
        stopped.set()
    return results


def each(task: Callable[[Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    """`run` for work that comes in whole pieces."""
    return run(lambda at, _: task(items[at]), [(at, at + 1) for at in range(len(items))], threads)


def give_up_if_stopped() -> None:
    """Long tasks call this, so that they end soon after the caller of `run` was interrupted."""
    if (stopped := _stop.get()) and stopped.is_set():
        raise CancelledError
