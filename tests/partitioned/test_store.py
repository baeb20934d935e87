from types import SimpleNamespace

import numpy as np
import pytest
from allocations import assert_peak_below

from centroidal.partitioned.store import Scratch, Store


@pytest.mark.parametrize("room", [0, 10**6], ids=["on disk", "in memory"])
def test_state_survives_many_passes_without_growing(room):
    store = Store(room)
    store.keep("state", [np.arange(10)[3:8], np.asfortranarray(np.eye(2, 3)), np.empty(0)])

    def passes(step):
        for _ in range(300):
            state = store.recall("state", take=True)
            state[0] += step
            store.keep("state", state)

    passes(step=1)
    assert_peak_below(100_000, lambda: passes(step=0))
    state = store.recall("state")
    assert state[0].tolist() == [303, 304, 305, 306, 307]
    assert state[1].tolist() == np.eye(2, 3).tolist()


def test_working_files_avoid_a_temporary_folder_in_memory(tmp_path, monkeypatch):
    mounts = [SimpleNamespace(mountpoint=str(tmp_path), fstype="tmpfs")]
    monkeypatch.setattr("psutil.disk_partitions", lambda all: mounts)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with (scratch := Scratch()).writing("rows") as path:
        assert not path.is_relative_to(tmp_path)
    scratch.close()
