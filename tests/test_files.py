from pathlib import Path

import pytest

from centroidal.errors import InputError
from centroidal.files import atomic_write
from centroidal.targets import drafted


def write(path, data, error=None):
    with atomic_write(path) as file:
        file.write(data)
        if error:
            raise error


def test_replaces_a_file_with_one_of_ordinary_permissions(tmp_path):
    path = tmp_path / "out"
    path.write_bytes(b"old")
    ordinary = path.stat().st_mode
    write(path, b"new")
    assert (path.read_bytes(), path.stat().st_mode, list(tmp_path.iterdir())) == (b"new", ordinary, [path])


@pytest.mark.parametrize(
    ("error", "raised"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space left"), InputError)]
)
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, error, raised):
    path = tmp_path / "out"
    path.write_bytes(b"old")
    with pytest.raises(raised):
        write(path, b"half", error)
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (b"old", [path])


@pytest.mark.parametrize(("name", "reason"), [("missing/out", "No such file"), ("folder", "Is a directory")])
def test_an_error_names_the_file(tmp_path, name, reason):
    (tmp_path / "folder").mkdir()
    with pytest.raises(InputError, match=f"Cannot write .*{name}: {reason}"):
        write(tmp_path / name, b"new")


def test_writes_through_a_link(tmp_path):
    (tmp_path / "link").symlink_to("real")
    write(tmp_path / "link", b"new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_bytes() == b"new"


def test_an_error_names_a_draft_by_its_final_place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match=r"^Cannot write out.rows"), drafted(Path("out")) as drafts:
        write(drafts / "rows", b"", OSError("full"))


def test_a_private_file_stays_private_when_it_is_replaced(tmp_path):
    path = tmp_path / "model.json"
    path.touch(0o600)
    with atomic_write(path) as file:
        file.write(b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)


def test_a_private_result_stays_private_when_it_is_replaced(tmp_path):
    path = tmp_path / "model.json"
    with drafted(tmp_path) as drafts:
        (drafts / path.name).write_bytes(b"new")
    path.chmod(0o600)
    with drafted(tmp_path) as drafts:
        (drafts / path.name).write_bytes(b"newer")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"newer", 0o600)
