"""Bounds on the memory that Python and NumPy allocate."""

import tracemalloc


def peak_of(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def assert_peak_below(limit, work):
    """Costs that come once in a process are not the work's: compiling, imports, and the growth of the interpreter's
    own tables, which can take megabytes at any moment. So work that exceeds the limit gets a second run.
    """
    peaks = []
    while len(peaks) < 2 and min(peaks, default=limit) >= limit:
        peaks.append(peak_of(work))
    assert min(peaks) < limit, f"peaks of {peaks} bytes exceed {limit}"
