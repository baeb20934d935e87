"""How long work tells a caller where it is, without knowing who listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

COMPILING = "compiling"


class Event(NamedTuple):
    """`done` of at most `total` steps of a stage. A total of None means that it is not known."""

    stage: str
    done: int = 0
    total: int | None = None
    inertia: float | None = None


_listeners: ContextVar[tuple[Callable[[Event], None], ...]] = ContextVar("listeners", default=())


@contextmanager
def watch(listener: Callable[[Event], None]) -> Iterator[None]:
    """Send `listener` the events of work started inside the block. It may be called from a worker thread."""
    token = _listeners.set((*_listeners.get(), listener))
    try:
        yield
    finally:
        _listeners.reset(token)


def report(stage: str, done: int = 0, total: int | None = None, inertia: float | None = None) -> None:
    for listener in _listeners.get():
        listener(Event(stage, done, total, inertia))
