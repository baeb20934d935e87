"""How long work tells a caller where it is, without knowing who listens."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from time import monotonic
from typing import NamedTuple

COMPILING = "compiling"


class Rows(NamedTuple):
    """How far one pass over rows in parts has come, `seconds` after it began."""

    done: int
    total: int | None
    seconds: float

    @property
    def per_second(self) -> float | None:
        return self.done / self.seconds if self.done and self.seconds else None

    @property
    def seconds_left(self) -> float | None:
        """Until this pass ends."""
        return None if self.total is None or not self.done else self.seconds * (self.total / self.done - 1)


class Event(NamedTuple):
    """`done` of at most `total` steps of a stage, and the `rows` of the next. A total of None is not known."""

    stage: str
    done: int = 0
    total: int | None = None
    inertia: float | None = None
    rows: Rows | None = None


_listeners: ContextVar[tuple[Callable[[Event], None], ...]] = ContextVar("listeners", default=())


@contextmanager
def watch(listener: Callable[[Event], None]) -> Iterator[None]:
    """Send `listener` the events of work started inside the block. It may be called from a worker thread."""
    token = _listeners.set((*_listeners.get(), listener))
    try:
        yield
    finally:
        _listeners.reset(token)


@contextmanager
def within(stage: str) -> Iterator[None]:
    """Report a stage, and hold back those of the work inside it. Compiling still gets through."""
    report(stage)
    outer = _listeners.get()

    def pass_on(event: Event) -> None:
        for listener in outer if event.stage == COMPILING else ():
            listener(event)

    token = _listeners.set((pass_on,))
    try:
        yield
    finally:
        _listeners.reset(token)


def report(
    stage: str, done: int = 0, total: int | None = None, inertia: float | None = None, rows: Rows | None = None
) -> None:
    for listener in _listeners.get():
        listener(Event(stage, done, total, inertia, rows))


class Meter:
    """Reports the rows of one pass as they are done."""

    def __init__(self, stage: Event, total: int | None) -> None:
        self._stage, self._total, self.done, self._began = stage, total, 0, monotonic()

    def add(self, rows: int) -> None:
        self.done += rows
        done = Rows(self.done, self._total, monotonic() - self._began)
        report(*self._stage._replace(rows=done))


def narrated(verbose: int) -> AbstractContextManager[None]:
    """Print the progress of the work inside the block, unless `verbose` is zero."""
    return watch(_print_event) if verbose else nullcontext()


def _print_event(event: Event) -> None:
    if event.rows:  # A pass over rows in parts reports each part.
        return
    steps = "" if event.total is None else f" {event.done}/{event.total}"
    inertia = "" if event.inertia is None else f", inertia {event.inertia:.8g}"
    print(f"{event.stage}{steps}{inertia}", flush=True)
