"""What an estimator tells its user while it fits."""

from contextlib import AbstractContextManager, nullcontext

from centroidal import progress


def narrated(verbose: int) -> AbstractContextManager[None]:
    """Print the progress of the work inside the block, unless `verbose` is zero."""
    return progress.watch(_print_event) if verbose else nullcontext()


def _print_event(event: progress.Event) -> None:
    if event.rows:  # A pass over rows in parts reports each part.
        return
    steps = "" if event.total is None else f" {event.done}/{event.total}"
    inertia = "" if event.inertia is None else f", inertia {event.inertia:.8g}"
    print(f"{event.stage}{steps}{inertia}", flush=True)
