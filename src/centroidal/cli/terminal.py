"""Standard error: progress, notices and errors. Users' text is shown as it is, and never obeyed."""

import os
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from centroidal import progress
from centroidal.errors import FewerClustersWarning, InputError

BAD_INPUT = 2

# Control codes, and the marks that reorder or break a line.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], str(text))


@contextmanager
def working(threads: int | None) -> Iterator[None]:
    """Show the progress of the block, and turn bad input into a message and exit status 2."""
    if threads is not None:
        os.environ["POLARS_MAX_THREADS"] = str(threads)  # Polars reads this once, when it starts its pool.
    try:
        with _Reporter() as reporter, progress.watch(reporter.show), warnings.catch_warnings():
            warnings.simplefilter("ignore", FewerClustersWarning)  # The summary says it too.
            yield
    except (InputError, OSError, MemoryError) as error:
        message = "There is not enough memory for this table." if isinstance(error, MemoryError) else error
        print(f"Error: {printable(message)}", file=sys.stderr)
        raise typer.Exit(BAD_INPUT) from None


class _Reporter:
    """One bar that follows the current stage and leaves no trace, on a terminal only."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._has_said_compiling = False
        self._stage: tuple[str, int | None] = ("starting", None)
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TimeElapsedColumn(),
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
        )
        self._task = self._bar.add_task("Starting", total=None)

    def __enter__(self) -> "_Reporter":
        if sys.stderr.isatty():
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if sys.stderr.isatty():
            self._bar.stop()

    def show(self, event: progress.Event) -> None:
        with self._lock:
            if event.stage == progress.COMPILING:
                if not self._has_said_compiling:
                    print("Compiling for this processor. Later runs start faster.", file=sys.stderr, flush=True)
                self._has_said_compiling = True
                return
            if (event.stage, event.total) != self._stage:
                # Rich cannot give a task an unknown total again.
                self._bar.remove_task(self._task)
                self._task = self._bar.add_task(event.stage.capitalize(), total=event.total, start=True)
                self._stage = (event.stage, event.total)
            self._bar.update(self._task, completed=event.done)
