"""Runs each page's examples in order, in a folder of its own, and the scripts of examples/."""

import doctest
import re
import runpy
import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
from adbc_driver_postgresql import dbapi
from manual.pages import BLOCK, ROOT, each_page, text_of
from typer.main import get_command
from typer.testing import CliRunner

import centroidal as ct
from centroidal.cli.main import app

pytestmark = pytest.mark.filterwarnings("ignore::centroidal.tables.io.reading.TableWarning")

# An example that needs an absent library or another machine is only checked for its syntax and its options.
NEEDS_MORE = re.compile("://" if find_spec("faiss") else "import faiss|://")
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@each_page
def test_a_pages_examples_run_and_print_what_it_shows(page, inputs, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "work"))
    names = {"__name__": page.stem}
    for language, code in BLOCK.findall(text_of(page)):
        if language == "python":
            run_python(code, names)
        elif language in ("sh", "bash", "console"):
            for command, shown in commands_of(code, prompt="$ " if language == "console" else ""):
                run_command(command, shown)


def run_python(code, names):
    if code.startswith(">>>"):
        session = doctest.DocTestParser().get_doctest(code, names, names["__name__"], None, 0)
        assert not doctest.DocTestRunner(verbose=False, optionflags=LOOSELY).run(session, clear_globs=False).failed
        names |= session.globs
    else:
        compiled = compile(code, names["__name__"], "exec")
        if not NEEDS_MORE.search(code):
            exec(compiled, names)


def commands_of(code, prompt):
    """Each command, with the output that is shown below it."""
    entries = re.split(f"^{re.escape(prompt)}", code.replace("\\\n", ""), flags=re.MULTILINE)
    return [entry.split("\n", 1) for entry in entries if entry]


def run_command(command, shown):
    match shlex.split(command, comments=True):
        case ["centroidal", *arguments] if NEEDS_MORE.search(command):
            get_command(app).commands[arguments[0]].make_context("centroidal", arguments[1:])
        case ["centroidal", *arguments]:
            result = CliRunner().invoke(app, arguments, catch_exceptions=False, prog_name="centroidal")
            assert result.exit_code == 0, f"{command}\n{result.output}"
            assert not shown or doctest.OutputChecker().check_output(shown, result.stdout, LOOSELY), result.stdout
        case ["python", script] if script.startswith("examples/"):
            runpy.run_path(ROOT / script, run_name="__main__")


def test_the_tutorials_query_labels_the_lines_as_its_predict_does(inputs, postgresql, tmp_path, monkeypatch):
    test_a_pages_examples_run_and_print_what_it_shows(ROOT / "docs/tutorial.md", inputs, tmp_path, monkeypatch)
    with dbapi.connect(postgresql) as database, database.cursor() as cursor:  # Nothing is committed.
        cursor.execute("CREATE SCHEMA shop")
        cursor.adbc_ingest("lines", ct.read_table("lines_january.csv").to_arrow(), db_schema_name="shop")
        cursor.execute("SET jit = off")
        cursor.execute(Path("segments.sql").read_text("utf-8"))
        got = cursor.fetch_polars().sort("CustomerID")
    wanted = ct.read_table("january.xlsx").select("CustomerID", "cluster", "cluster_name")
    assert got[wanted.columns].rows() == wanted.rows()


@pytest.mark.parametrize("script", sorted(ROOT.glob("examples/*.py")), ids=lambda script: script.name)
def test_a_script_runs(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(script, run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.parametrize(
    ("language", "code"),
    [
        ("python", ">>> 1 + 1\n3\n"),
        ("python", "assert False\n"),
        ("sh", "centroidal fit absent.csv\n"),
        ("console", "$ centroidal --version\ncentroidal 0.0\n"),
    ],
)
def test_a_wrong_example_is_caught(language, code, inputs, tmp_path, monkeypatch):
    page = Path(tmp_path, "wrong.md")
    page.write_text(f"```{language}\n{code}```\n")
    with pytest.raises(AssertionError):
        test_a_pages_examples_run_and_print_what_it_shows(page, inputs, tmp_path, monkeypatch)
