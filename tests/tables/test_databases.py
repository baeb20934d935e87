import json
import socket
import sqlite3
import sys
import traceback
from contextlib import closing
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from adbc_driver_postgresql import dbapi
from typer.testing import CliRunner

import centroidal as ct
from centroidal.cli.main import app
from centroidal.errors import InputError
from centroidal.tables.chunks import open_chunks
from centroidal.tables.parsing.options import ReadOptions

ROWS = [(at, (at % 2 * 100 + at % 7) / 4, ["web", "store"][at % 2], date(2025, 1, 1 + at % 28)) for at in range(1, 121)]
SETUP = [
    "CREATE TABLE shoppers (id integer, spend numeric(9, 2), channel text, seen date)",
    "INSERT INTO shoppers VALUES " + ", ".join("({}, {}, '{}', '{}')".format(*row) for row in ROWS),
]
ALL = "SELECT * FROM shoppers ORDER BY id"


@pytest.fixture(scope="module")
def server(postgresql):
    with dbapi.connect(postgresql, autocommit=True) as connection, connection.cursor() as cursor:
        for statement in [
            *SETUP,
            "CREATE FUNCTION purge() RETURNS int LANGUAGE sql AS 'DELETE FROM shoppers; SELECT 1'",
        ]:
            cursor.execute(statement)
    return postgresql


@pytest.fixture
def sqlite(tmp_path):
    with closing(sqlite3.connect(tmp_path / "my shop#1.db")) as connection:
        connection.executescript(";".join(SETUP))
    return f"sqlite:///{tmp_path}/my shop#1.db"


@pytest.fixture(params=["sqlite", "server"])
def url(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


def run(*words, status=0):
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def test_a_query_gives_its_rows_with_their_types(url):
    assert ct.read_table(url, query=f"{ALL};\n").rows() == ROWS
    twice = ct.read_table(url, query="WITH few AS (SELECT id FROM shoppers) SELECT id,id,'5%?' AS \"*\" FROM few -- x")
    assert (twice.columns, twice.row(0)) == (["id", "id_2", "*"], (1, 1, "5%?"))


def test_chunks_agree_on_a_type_that_widens(url, monkeypatch):
    monkeypatch.setattr("centroidal.tables.io.database._BATCH_CELLS", 16)
    query = "SELECT CASE WHEN id > 100 THEN 0.5 WHEN id > 40 THEN id END AS x FROM shoppers ORDER BY id"
    with open_chunks(url, ReadOptions(query=query), chunk_bytes=200) as chunks:
        assert len(chunks) > 3
        cells = pl.concat(chunk.cells for chunk in chunks)
    assert cells["x"].to_list() == [None] * 40 + [*range(41, 101)] + [0.5] * 20
    assert cells.equals(ct.read_table(url, query=query))


def test_mixed_cells_of_sqlite_are_typed_as_text_is(sqlite):
    query = "SELECT 0, x'ff00' UNION ALL SELECT '2.5', NULL UNION ALL SELECT 'n/a', NULL"
    assert ct.read_table(sqlite, query=query).rows() == [(0, "ff00"), (2.5, None), (None, None)]


def test_the_other_types_of_postgresql_are_read(server):
    uuid = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"
    query = f"SELECT '{uuid}'::uuid, interval '2 min', true, ARRAY[0.5, 1]::real[], 1.250, 123456789012345678901234"
    assert ct.read_table(server, query=query).row(0) == (uuid, 120, True, [0.5, 1], 1.25, "123456789012345678901234")


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM shoppers",
        "DELETE FROM shoppers RETURNING *",
        "SELECT 1; COMMIT; DELETE FROM shoppers",
        "SELECT 1) AS a; COMMIT; DELETE FROM shoppers; COMMIT; SELECT * FROM (SELECT 1",
        "WITH gone AS (DELETE FROM shoppers RETURNING *) SELECT * FROM gone",
        "SELECT purge()",
        "VACUUM INTO 'copy.db'",
        "ATTACH 'other.db' AS other",
        "PRAGMA user_version = 3",
        "-- nothing",
    ],
)
def test_a_query_changes_nothing(url, query):
    with pytest.raises(InputError, match="query"):
        ct.read_table(url, query=query)
    assert ct.read_table(url, query=ALL).rows() == ROWS
    assert not list(Path().iterdir())


def test_faults_name_their_remedy(url):
    with pytest.raises(InputError, match="Say which rows to read, as with query='SELECT"):
        ct.read_table(url)
    with pytest.raises(InputError, match=r"The query failed: .*absent"):
        ct.read_table(url, query="SELECT * FROM absent")
    with pytest.raises(InputError, match="no rows"):
        ct.read_table(url, query="SELECT * FROM shoppers WHERE id < 0")


def test_a_query_needs_a_database(file_of):
    with pytest.raises(InputError, match="no SQLite database"):
        ct.read_table(file_of("a,b\n1,2\n" * 100), query=ALL)
    with pytest.raises(InputError, match="no such file"):
        ct.read_table("sqlite:///absent.db", query=ALL)
    with pytest.raises(InputError, match="query= is for a database"):
        ct.read_table(pl.DataFrame({"a": [1]}), query=ALL)
    assert not list(Path().iterdir())


def test_a_missing_driver_is_named(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "adbc_driver_postgresql", None)
    with pytest.raises(InputError, match=r"Install centroidal\[postgresql\]"):
        ct.read_table(server, query=ALL)


def test_the_commands_take_a_query_and_write_no_password(server):
    said = run("fit", server, "--query", ALL, "-k", "2", "--columns", "spend")
    said += run("predict", "postgres-clusters/model.json", server, "--query", ALL, "-o", "new.csv", "--memory", "50MB")
    labels = pl.read_csv("postgres-clusters/clusters.csv")["cluster"]
    assert labels.to_list() == pl.read_csv("new.csv")["cluster"].to_list() == [labels[0], 1 - labels[0]] * 60
    written = [f"{path}{path.read_text() if path.is_file() else ''}" for path in Path().rglob("*")]
    assert not [text for text in (said, *written) if "s3cr" in text or "h0rse" in text]


def test_a_fit_never_replaces_its_database(sqlite):
    found = ct.segment(sqlite, 2, query=ALL, columns="spend")
    assert json.dumps(found.summary["sizes"]) == "[60, 60]"
    found.save("model.json")
    run("predict", "model.json", sqlite, "--query", ALL, "-o", sqlite.removeprefix("sqlite:///"), "--force", status=2)
    assert ct.read_table(sqlite, query=ALL).rows() == ROWS


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://analyst:tiger-lily@{open}/postgres",
        "postgresql://analyst:tiger-lily@{closed}/postgres",
        "postgresql+psycopg2://analyst:tiger@lily%zz@{open}/postgres",
        "postgresql://analyst:tiger/lily@{open}/postgres",
        "postgresql://analyst:tiger?lily@{open}/postgres",
        "postgresql://analyst:tiger#lily@{open}/postgres",
        "postgresql://analyst:tiger-lily/postgres",
        "postgresql://analyst@{open}/postgres?password=tiger%zzlily",
        "postgresql://analyst@{open}/postgres?password=tiger&lily=1",
        "postgresql:/analyst:tiger-lily@{open}/postgres",
        "mysql://analyst:tiger-lily@{open}/postgres",
        "host=127.0.0.1 password=tiger-lily",
    ],
)
def test_a_failure_shows_no_part_of_the_password(server, form):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = form.format(open=server.split("@")[1].split("/")[0], closed=f"127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(InputError) as caught:
            ct.segment(url, query=ALL)
        said = "".join(traceback.format_exception(caught.value)) + run("fit", url, "--query", ALL, status=2)
        said += run("predict", url, "model.json", "--query", ALL, "-o", "out.csv", status=2)
    assert "tiger" not in said
    assert "lily" not in said


def test_an_error_of_usage_shows_no_password():
    for words in (["fit", "rows.csv"], []):
        assert "tiger" not in run(*words, "postgresql://analyst:tiger@127.0.0.1/shop", status=2)
