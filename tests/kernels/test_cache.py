import runpy
import tempfile
from pathlib import Path

import numba
import pytest

from centroidal import progress
from centroidal.kernels.runtime import cache, numba_internals

SOURCE = "from centroidal.kernels.runtime.compiler import kernel\n@kernel\ndef twice(x):\n    return 2 * x\n"


@pytest.fixture
def compiles(tmp_path, monkeypatch):
    """Loads a kernel of an install afresh, and tells whether calling it compiled it."""
    (source := tmp_path / "install" / "doubling.py").parent.mkdir()
    source.write_text(SOURCE)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    monkeypatch.setattr("numba.misc.appdirs.user_cache_dir", lambda *_, **__: str(tmp_path / "user"))

    def call():
        stages = []
        with progress.watch(lambda event: stages.append(event.stage)):
            assert runpy.run_path(str(source), run_name="doubling")["twice"](21) == 42
        return progress.COMPILING in stages

    return call


def make_read_only(monkeypatch, folder):
    """Permissions would not stop root."""
    usual = tempfile.TemporaryFile

    def refusing(dir):
        if Path(dir).is_relative_to(folder):
            raise PermissionError
        return usual(dir=dir)

    monkeypatch.setattr(tempfile, "TemporaryFile", refusing)


@pytest.mark.parametrize("named", [False, True])
def test_a_warmed_cache_is_read_where_nothing_can_be_written(compiles, tmp_path, monkeypatch, named):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "named") if named else "")
    assert compiles()
    make_read_only(monkeypatch, tmp_path)
    assert not compiles()


def test_a_stale_read_only_cache_gives_way_to_the_users(compiles, tmp_path, monkeypatch):
    compiles()
    make_read_only(monkeypatch, tmp_path / "install")
    monkeypatch.setattr(cache, "sources_digest", lambda: "edited")
    assert [compiles(), compiles()] == [True, False]
    assert len(list((tmp_path / "user").rglob("*.nbc"))) == 1


def test_a_cache_that_cannot_be_made_is_no_error(compiles, tmp_path):
    for blocked in ("install/__pycache__", "user"):
        (tmp_path / blocked).touch()
    assert [compiles(), compiles()] == [True, True]


def test_an_edit_in_a_subfolder_changes_the_digest(tmp_path):
    (source := tmp_path / "a" / "b" / "loop.py").parent.mkdir(parents=True)
    source.write_text("x = 1")
    before = cache.sources_digest.__wrapped__(tmp_path)
    source.write_text("x = 2")
    assert cache.sources_digest.__wrapped__(tmp_path) != before


@pytest.mark.parametrize("name", ["caching.InTreeCacheLocator", "compiler.CompileResult._rebuild"])
def test_without_numbas_hooks_kernels_compile_with_a_warning(compiles, tmp_path, monkeypatch, name):
    monkeypatch.delattr(f"numba.core.{name}")
    numba_internals._warn_of_no_cache.cache_clear()
    with pytest.warns(RuntimeWarning, match="cannot cache its kernels"):
        compiles()
    assert not list(tmp_path.rglob("*.nbc"))
