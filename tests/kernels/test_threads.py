import threading

import pytest

from centroidal.kernels.runtime import threads


@pytest.mark.parametrize(
    ("cores", "variable", "expected"),
    [
        (8, "", 8),
        (9999, "", threads.MAX_THREADS),
        (8, "2", 2),
        (8, "4,2", 4),
        (8, "99", 8),
        (8, "many", 8),
        (8, "0", 8),
    ],
)
def test_the_tightest_limit_sets_the_thread_count(monkeypatch, cores, variable, expected):
    monkeypatch.setattr("joblib.cpu_count", lambda: cores)
    monkeypatch.setattr(threads, "allowed_cpus", threads.allowed_cpus.__wrapped__)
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
