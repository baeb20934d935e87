"""A run touches only its own files, whatever lies in the folder and wherever it fails or is killed."""

import errno
import os
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from centroidal.errors import InputError
from centroidal.files import atomic_write
from centroidal.targets import check_results, claim_folder, drafted
from centroidal.targets.claims import claiming
from centroidal.targets.record import RECORD_NAME
from centroidal.working_folders import sweep, working_folder

NAMES = ["clusters.csv", "clusters.parquet", "model.json", "summary.json"]
STEPS = st.tuples(
    st.sampled_from(["user writes", "run", "run", "move is refused", "killed"]),
    st.sets(st.sampled_from(NAMES), min_size=1, max_size=3),
    st.integers(0, 9),
)


def run(folder, files):
    with claiming():
        check_results(folder, files, [], force=True)
        with drafted(folder, NAMES) as drafts:
            for name, text in files.items():
                with atomic_write(drafts / name) as file:
                    file.write(text.encode())


def disturbed(folder, files, move, disturb):
    """Run, and call `disturb` just before that move of a file."""
    moves = count()

    def watched(usual):
        def moving(*paths):
            if next(moves) == move:
                disturb()
            usual(*paths)

        return moving

    with pytest.MonkeyPatch.context() as patch:
        for name in ("rename", "replace"):
            patch.setattr(os, name, watched(getattr(os, name)))
        run(folder, files)


def refuse():
    raise PermissionError(errno.EACCES, "The file is being used by another process")


def visible(folder):
    return {file.name: file.read_text() for file in folder.glob("[!.]*")}


@given(st.lists(STEPS, min_size=2, max_size=6))
def test_the_users_files_stay_and_results_change_all_or_none(tmp_path_factory, steps):
    root, users, results = tmp_path_factory.mktemp("place"), {}, {}
    for number, (action, names, move) in enumerate(steps):
        folder, files = root / "out", {name: f"{action} {number} {name}" for name in names}
        if action == "user writes":
            folder.mkdir(exist_ok=True)
            for name, text in files.items():
                (folder / name).write_text(text)
            users |= files
            results = {name: results[name] for name in results.keys() - names}
        elif names & users.keys():
            with pytest.raises(InputError, match="not even force=True"):
                run(folder, files)
        elif action == "run":
            run(folder, results := files)
        elif action == "move is refused":
            with suppress(InputError):
                disturbed(folder, files, move + len(files), refuse)
                results = files
        else:  # A copy made in mid-run is what a kill leaves: the files, and locks that nobody holds.
            copy = tmp_path_factory.mktemp("killed") / "place"
            disturbed(folder, files, move, lambda root=root, copy=copy: shutil.copytree(root, copy))
            if not copy.exists():
                results = files
            else:
                root, left = copy, visible(copy / "out").items() - users.items()
                assert left <= results.items() or left <= files.items()
                with claiming():
                    claim_folder(root / "out")
        assert visible(root / "out") == users | results
        assert {path.name for path in root.rglob(".*")} <= {RECORD_NAME}


def test_a_sweep_spares_live_runs_and_what_only_looks_like_ours(tmp_path):
    (precious := tmp_path / "precious").mkdir()
    (precious / "thesis.txt").touch()
    (tmp_path / ".centroidal-notes").mkdir()
    (tmp_path / f".centroidal-{'0' * 16}").symlink_to(precious)
    with working_folder(tmp_path) as live:
        (live / "draft").touch()
        before = set(tmp_path.rglob("*"))
        sweep(tmp_path)
        assert set(tmp_path.rglob("*")) == before


def test_a_file_that_comes_during_the_run_is_not_replaced(tmp_path):
    def write():
        with drafted(tmp_path) as drafts:
            (drafts / "summary.json").write_text("ours")
            (tmp_path / "summary.json").write_text("the user's")

    with pytest.raises(InputError, match="not an earlier run's result"):
        write()
    assert visible(tmp_path) == {"summary.json": "the user's"}


def test_a_new_folder_of_results_has_ordinary_permissions(tmp_path):
    (plain := tmp_path / "plain").mkdir()
    (plain / "model.json").touch()
    run(tmp_path / "out", {"model.json": ""})
    for name in (".", "model.json"):
        assert Path(tmp_path, "out", name).stat().st_mode == (plain / name).stat().st_mode


@pytest.mark.parametrize("is_brief", [True, False])
def test_a_later_save_removes_the_draft_of_a_killed_one_but_not_of_a_running_one(tmp_path, is_brief):
    (first := tmp_path / "first").mkdir()
    with atomic_write(first / "model.json", is_brief=True):
        killed, running = (shutil.copytree(first, tmp_path / name) for name in ("killed", "running"))
    (draft,) = killed.iterdir()
    os.utime(draft, (0, 0))
    for folder in (killed, running):
        with atomic_write(folder / "other.json", is_brief):
            pass
    assert os.listdir(killed) == ["other.json"]
    assert (running / draft.name).exists()
