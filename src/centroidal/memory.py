"""What the system says about memory, and giving memory back to it."""

import ctypes
import sys


def return_freed_memory() -> None:
    """glibc keeps the holes that freed arrays leave in its heap, and over many passes they outgrow the budget."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def free_bytes() -> int:
    """The least of what the system has available and what is left under the limits of a container or a job."""
    import proclimits
    import psutil

    available, budget = psutil.virtual_memory().available, proclimits.get_memory_budget()
    return min(available, budget.available) if budget else available
