from types import SimpleNamespace

import psutil
import pytest

from centroidal.memory import free_bytes


@pytest.mark.parametrize(("left_in_job", "expected"), [(None, 8000), (300, 300), (9000, 8000)])
def test_free_memory_is_the_less_of_the_machines_and_the_jobs(monkeypatch, left_in_job, expected):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=8000))
    monkeypatch.setattr("proclimits.get_memory_budget", lambda: left_in_job and SimpleNamespace(available=left_in_job))
    assert free_bytes() == expected
