"""Errors, warnings and notes name an option as its caller would type it."""

import ast
import inspect
import json
import pickle
import re
from pathlib import Path

import polars as pl
import pytest
from typer.main import get_command
from typer.testing import CliRunner

import centroidal as ct
from centroidal.cli.main import app
from centroidal.errors import InputError
from centroidal.tables.parsing.options import ReadOptions
from centroidal.wording import flag

SOURCE = Path(ct.__file__).parent
LIBRARY = [path for path in SOURCE.rglob("*.py") if "cli" not in path.relative_to(SOURCE).parts]
FLAG = re.compile(r"(?<![\w-])(?:--[a-z][a-z-]*|-[ko]\b)")
ONLY_COMMANDS_TAKE = {"bare", "excel", "to", "out", "force", "plot", "labels", "scheduler", "scratch"}


def nodes(paths, wanted):
    """Those of the files in which the pattern occurs, as parsing all would take seconds."""
    sources = [(path.name, path.read_text("utf-8")) for path in paths]
    return [(name, node) for name, code in sources if re.search(wanted, code) for node in ast.walk(ast.parse(code))]


def calls(found, function):
    return [node for _, node in found if isinstance(node, ast.Call) and getattr(node.func, "id", "") == function]


def texts(paths):
    """The strings that may hold a flag, but for docstrings and the help of options."""
    found = nodes(paths, "--| -[ko]")
    exempt = {node.value for _, node in found if isinstance(node, ast.Expr)}
    exempt |= {argument for call in calls(found, "Option") for argument in call.args[2:]}
    constants = [(name, node.value) for name, node in found if isinstance(node, ast.Constant) and node not in exempt]
    return [(name, text) for name, text in constants if isinstance(text, str)]


def flags_of(command):
    own = {name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts)}
    return own.union(*map(flags_of, getattr(command, "commands", {}).values()))


def test_the_library_spells_out_no_flag():
    spelled = {name for name, text in texts(LIBRARY) if FLAG.search(text)}
    assert spelled <= {"wording.py", "numba_internals.py"}  # The second has a flag of pip.


def test_the_commands_spell_out_only_their_own_flags():
    spelled = {found for _, text in texts((SOURCE / "cli").rglob("*.py")) for found in FLAG.findall(text)}
    assert spelled <= flags_of(get_command(app))


def test_code_that_both_callers_share_spells_out_no_argument():
    shared = [path for part in ("cli", "workflows", "tables", "targets") for path in (SOURCE / part).rglob("*.py")]
    raised = [ast.walk(node) for _, node in nodes(shared, r'"[^"\n]*[a-z]=') if isinstance(node, ast.Raise)]
    told = [str(node.value) for parts in raised for node in parts if isinstance(node, ast.Constant)]
    assert told
    assert not [text for text in told if re.search(r"\b[a-z_]+=", text)]


def test_every_option_that_a_message_names_exists_for_both_callers():
    firsts = [call.args[0] for call in calls(nodes(LIBRARY, r"option\("), "option")]
    named = {first.value for first in firsts if isinstance(first, ast.Constant)}
    assert len(named) > 30
    assert set(map(flag, named)) <= flags_of(get_command(app))
    takers = [ct.segment, ct.compare, ct.topics, ct.kmeans, ct.images.segment, ct.ConstrainedKMeans, ReadOptions]
    takers += [ct.moves, ct.Segmentation.to_sql]
    arguments = {name for taker in takers for name in inspect.signature(taker).parameters}
    arguments |= set(re.findall(r"`(\w+)`", ct.segment.__doc__))  # those that it takes as `**more`
    assert named - arguments <= ONLY_COMMANDS_TAKE


@pytest.fixture
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("days.csv").write_text("x,--day {x}\n" + "".join(f"{at % 7},0{at % 9 + 1}/02/24\n" for at in range(40)))
    Path("bare.csv").write_text("".join(f"{at % 7}.5,{at % 5}.25\n" for at in range(40)))


def test_an_error_suits_its_caller_and_leaves_users_text_alone(in_folder):
    shown = CliRunner().invoke(app, "fit days.csv -k 2").output
    with pytest.raises(InputError) as raised:
        ct.segment("days.csv", 2)
    told = str(pickle.loads(pickle.dumps(raised.value)))
    assert "'--day {x}'" in shown
    assert "--date-order dmy" in shown
    assert "date_order" not in shown
    assert "'--day {x}'" in told
    assert "date_order='dmy'" in told
    assert "--date-order" not in told


def test_notes_and_warnings_suit_their_caller(in_folder):
    printed = json.loads(CliRunner().invoke(app, "fit bare.csv -k 2 --json").stdout)
    assert "--header-row overrides" in printed["warnings"][0]
    assert "header_row= overrides" in ct.segment("bare.csv", 2).summary["warnings"][0]
    with pytest.warns(ct.TableWarning, match="header_row= overrides"):
        assert isinstance(ct.read_table("bare.csv"), pl.DataFrame)
