"""Standard error: progress, notices and errors. Users' text is shown as it is, and never obeyed."""

import os
import re
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import timedelta
from itertools import count
from threading import Lock, current_thread, main_thread

import typer

from centroidal import progress
from centroidal.errors import FewerClustersWarning, InputError
from centroidal.targets.claims import claiming

BAD_INPUT = 2

# Control codes, and the marks that reorder or break a line.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


@contextmanager
def working(threads: int | None) -> Iterator[None]:
    """Show the progress of the block, hold the places that it claims, and turn bad input into exit status 2."""
    if threads is not None:
        os.environ["POLARS_MAX_THREADS"] = str(threads)  # Polars reads this once, when it starts its pool.
    try:
        with _tidy_on_termination(), _showing_progress(), warnings.catch_warnings():
            warnings.simplefilter("ignore", FewerClustersWarning)  # The summary says it too.
            with claiming():
                yield
    except (InputError, OSError, MemoryError) as error:
        message = "There is not enough memory for this table." if isinstance(error, MemoryError) else error
        print(f"Error: {printable(message)}", file=sys.stderr)
        raise typer.Exit(BAD_INPUT) from None


@contextmanager
def _tidy_on_termination() -> Iterator[None]:
    """By default a plain `kill` ends Python at once, which would leave drafts and working files behind."""
    if current_thread() is not main_thread():
        yield
        return
    usual = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, usual)


def pace(event: progress.Event) -> str:
    """Such as: pass 3, 12,400,000 rows/s, 0:01:05 left in this pass."""
    rows, is_pass = event.rows, event.stage == "passes"
    if rows is None or rows.per_second is None:
        return ""
    left = rows.seconds_left
    ahead = f"{rows.done:,} so far" if left is None else f"{timedelta(seconds=round(left))} left"
    speed = f"{float(f'{rows.per_second:.3g}'):,.0f} rows/s, {ahead}"
    return f"pass {event.done + 1}, {speed} in this pass" if is_pass else speed


@contextmanager
def _showing_progress() -> Iterator[None]:
    """A notice when compiling starts and, on a terminal only, a bar."""
    compilations = count()

    def tell_of_compiling(event: progress.Event) -> None:
        if event.stage == progress.COMPILING and next(compilations) == 0:
            print("Compiling for this processor. Later runs start faster.", file=sys.stderr, flush=True)

    with progress.watch(tell_of_compiling), _Bar().shown() if sys.stderr.isatty() else nullcontext():
        yield


class _Bar:
    """It follows the current stage, and leaves no trace."""

    def __init__(self) -> None:
        from rich.console import Console  # here, so that scripts and --help start sooner
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        self._lock, self._follows_rows = Lock(), False
        self._stage: tuple[str, int | None] = ("starting", None)
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.fields[pace]}", markup=False),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("Starting", total=None, pace="")

    @contextmanager
    def shown(self) -> Iterator[None]:
        with self._bar, progress.watch(self._follow):
            yield

    def _follow(self, event: progress.Event) -> None:
        if event.stage == progress.COMPILING:
            return
        with self._lock:
            if (event.stage, event.total) != self._stage:
                # Rich cannot give a task an unknown total again.
                self._bar.remove_task(self._task)
                self._task = self._bar.add_task(event.stage.capitalize(), total=event.total, start=True, pace="")
                self._stage, self._follows_rows = (event.stage, event.total), False
            if event.rows:
                # Not quite all, or Rich would stop the clock at the end of each pass.
                total = event.rows.total and event.rows.total + 1
                self._bar.update(self._task, completed=event.rows.done, total=total, pace=pace(event))
                self._follows_rows = True
            elif not self._follows_rows:
                self._bar.update(self._task, completed=event.done)
