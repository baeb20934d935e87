import os
import threading

import pytest

from centroidal.kernels.runtime import threads


@pytest.mark.parametrize(("quota", "expected"), [(2.5, 3), (0.5, 1), (None, threads.MAX_THREADS)])
def test_a_quota_is_rounded_up(monkeypatch, quota, expected):
    monkeypatch.setattr("proclimits.get_cpu_limit", lambda: quota)
    assert threads.allowed_cpus.__wrapped__() == expected


@pytest.mark.parametrize(
    ("cores", "quota", "variable", "expected"),
    [(8, 64, "", 8), (8, 3, "", 3), (8, 64, "2", 2), (8, 64, "4,2", 4), (8, 64, "99", 8), (8, 64, "many", 8)],
)
def test_the_tightest_limit_sets_the_thread_count(monkeypatch, cores, quota, variable, expected):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(cores)), raising=False)
    monkeypatch.setattr(threads, "allowed_cpus", lambda: quota)
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    assert threads.default_threads() == expected


def test_spans_run_side_by_side_and_return_in_order():
    meeting = threading.Barrier(3, timeout=30)

    def task(start, stop):
        meeting.wait()
        return start + stop

    assert threads.run(task, [(i, i + 1) for i in range(6)], 3) == [1, 3, 5, 7, 9, 11]


def test_an_error_on_another_thread_reaches_the_caller():
    meeting = threading.Barrier(2, timeout=30)

    def task(start, stop):
        meeting.wait()
        if threading.current_thread() is not threading.main_thread():
            raise KeyError("from a worker")

    with pytest.raises(KeyError, match="from a worker"):
        threads.run(task, [(0, 1), (1, 2)], 2)
