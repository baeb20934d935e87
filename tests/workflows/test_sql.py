from dataclasses import replace
from datetime import date, time
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import sqlglot
from databases import run_in
from sqlglot import exp
from typer.testing import CliRunner

import centroidal as ct
from centroidal.cli.main import app
from centroidal.methods.labeller import Labeller
from centroidal.workflows.methods.auto import Learned

TABLE, COLUMN, LEVEL = 'my "table"; --', 'it\'s "a" ?:x $1 \\', "O'Neil \\' -- :x"
NAME = "'); DROP TABLE t; -- \\"
SCALE = ["strongly disagree", "disagree", "neutral", "agree", "strongly agree"]


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def check(request):
    """Asserts that the query gives the table with the columns of `predict`."""
    dialect = request.param
    url = request.getfixturevalue("postgresql") if dialect == "postgres" else None

    def check(found, table, **options):
        table = table.with_row_index("at").cast({"at": pl.Int64})
        got = run_in(dialect, found.to_sql(TABLE, dialect, **options), table, TABLE, url)
        assert list(got) == [*table.columns, "cluster", "cluster_name"]
        wanted = found.assign(table, insist=True, **options).to_frame()
        assert len(set(wanted["cluster"])) > 1
        order = np.argsort(got["at"])
        assert [(got["cluster"][at], got["cluster_name"][at]) for at in order] == wanted[:, :2].rows()

    return check


def with_gaps(columns, rng):
    """A tenth of the cells are missing, and all of the first row."""
    table = pl.DataFrame(columns)
    return pl.DataFrame([own.scatter([0, *np.flatnonzero(rng.random(len(own)) < 0.1)], None) for own in table])


def numbers(seed, n=300):
    """Without groups, so that many rows lie near a border."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 4)) @ np.random.default_rng(9).normal(size=(4, 18)) + 0.3 * rng.normal(size=(n, 18))
    X[:, 0], X[1:4, 1], X[4:9, 2], X[9] = np.exp(X[:, 0]), [40, -60, 90], -999, 1.1
    return with_gaps({f"x{at}": column for at, column in enumerate(X.T)}, rng)


def mixed(seed, today, is_sloppy=False, n=400):
    rng = np.random.default_rng(seed)

    def words(usual, *others):
        return rng.choice([*usual, *others] if is_sloppy else usual, n)

    days = np.datetime64(today) - rng.exponential(90, n).astype(int)
    days[5:10] = "1900-01-01", "1900-01-01", "1900-01-01", "9999-12-31", today
    columns = {
        COLUMN: rng.lognormal(3, 1, n),
        "seen": days,
        "shop": words(
            ["Zürich", "New York", "Straße", LEVEL],
            *("ZÜRICH", "Zu\u0308rich", " new\t York.", "STRASSE", "STRAẞE", "Oslo", "n/a"),
        ),
        "plan": np.where(np.arange(n) % 150 == 3, "rare", words(["basic", "plus", "max"], "Plus", "new", "")),
        "member": words(["Yes", "No"], "y", "TRUE", "0", "n."),
        "sign": words(["+", "-"], "?"),
        "country": words(["NA", "DE", "FR"], "de"),
        "active": rng.random(n) < 0.5,
        "zone": words([1, 2, 10], 7) * (1.0 if is_sloppy else 1),
        "answer": words(SCALE, "Strongly-Agree", "neither agree nor disagree", "strongly_disagree"),
        "start": [time(*divmod(int(minute), 60)) for minute in rng.integers(1440, size=n)],
        "weekday": words(["Monday", "Wednesday", "Saturday", "Sunday"], "sat", "FRI"),
        "bearing": rng.uniform(0, 360, n),
        "lat": np.r_[0, 0, rng.uniform(-60, 60, n - 2)],
        "lon": np.r_[0, 0, rng.uniform(-180, 180, n - 2)],
    }
    columns |= {
        name: np.datetime64(today, "us") - rng.integers(10**8, size=n) * 10**6 for name in ("hour", "day", "month")
    }
    return with_gaps(columns, rng).with_columns(ticked=pl.Series(rng.choice(["x", None], n).tolist()))


@pytest.fixture(scope="module")
def of_every_role():
    period, roles = {"bearing": 360, "hour": 24, "day": 7, "month": 12}, {"zone": "category", "weekday": "cycle"}
    table = mixed(0, date(2025, 6, 30))
    found = ct.segment(table, 12, columns=table.columns, period=period, roles=roles, effort="quick")
    assert {*found.summary["columns"].values()} == {"number", "date", "category", "ordered", "cycle", "place"}
    return found.merged([2, 5]).renamed({0: NAME})


@pytest.mark.parametrize("as_of", [None, "2025-07-15"])
def test_every_role_is_read_as_by_predict(check, of_every_role, as_of):
    check(of_every_role, mixed(1, date(2025, 9, 30), is_sloppy=True), as_of=as_of)


FITS = {
    "imputed": {},
    "left out": {"gaps": "ignore"},
    "shape": {"scale": "shape"},
    "cosine": {"metric": "cosine", "scale": "shared"},
    "trimmed": {"method": "trimmed", "gaps": "mean"},
    "bisecting": {"method": "bisecting", "gaps": "mean"},
    "bisecting by cosine": {"method": "bisecting", "metric": "cosine"},
    "manhattan": {"method": "medoids", "metric": "manhattan", "gaps": "mean"},
    "gower": {"method": "medoids", "metric": "gower"},
}


@pytest.fixture(scope="module", params=FITS)
def of_numbers(request):
    def table(seed):
        kinds = pl.Series(np.random.default_rng(seed).choice(["a", "b", "c", "d", None][seed:], 300).tolist())
        return numbers(seed).with_columns(kind=kinds) if request.param == "gower" else numbers(seed)

    return ct.segment(table(1), 6, **FITS[request.param]), table(0)


def test_every_method_and_scale_labels_as_predict(check, of_numbers):
    check(*of_numbers)


def test_a_learned_metric_labels_as_predict(check):
    found, rng = ct.segment(numbers(1), 3), np.random.default_rng(0)
    rule = Labeller(rng.normal(size=(5, 2)), np.array([2, 0, 1, 0, 2]), rng.normal(size=18), rng.normal(size=(18, 2)))
    clusters = Learned(found.prepared_centers, "auto", labeller=rule)
    check(replace(found, model=replace(found.model, clusters=clusters)), numbers(0))


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "spark"])
def test_the_other_dialects_parse_and_keep_text_as_text(of_every_role, dialect):
    (select,) = sqlglot.parse(of_every_role.to_sql(["a.b", TABLE], dialect), dialect)
    assert select.named_selects == ["*", "cluster", "cluster_name"]
    assert {NAME, LEVEL} <= {own.name for own in select.find_all(exp.Literal)}
    assert {COLUMN, TABLE} <= {own.name for own in select.find_all(exp.Identifier)}


def test_a_word_among_sqlites_numbers_is_missing():
    found = ct.segment(pl.DataFrame({"x": [0.0, 1, 2, 100, 101]}), 2)
    got = run_in("sqlite", found.to_sql("t", "sqlite"), pl.DataFrame({"x": ["1", "100.5", "", "NA"]}), "t")
    assert got["cluster"] == [0, 1, None, None]


def test_what_sql_cannot_do_is_refused(monkeypatch):
    X = np.random.default_rng(0).normal(size=(40, 1700))
    with pytest.raises(ct.InputError, match="limit for PostgreSQL is 1,664"):
        ct.segment(pl.DataFrame(X), 2, scale="none").to_sql("t", "postgres")
    with pytest.raises(ct.InputError, match="Gaussian mixture does not label"):
        ct.segment(X[:, :2], 2, method="gmm").to_sql("t")
    with pytest.raises(ct.InputError, match="role vector"):
        ct.segment(pl.DataFrame({"embedding": X[:, :32]}), 2).to_sql("t")
    found = ct.segment(X[:, :2], 2)
    with pytest.raises(ct.InputError, match="dialect"):
        found.to_sql("t", "oracle")
    with pytest.raises(ct.InputError, match="must be a name"):
        found.to_sql("shop.")
    monkeypatch.setattr("centroidal.workflows.sql.select.MAX_TERMS", 3)
    with pytest.raises(ct.InputError, match="limit is 3 terms"):
        found.to_sql("t")


def test_the_command_writes_the_query(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found = ct.segment(pl.DataFrame({"x": [0.0, 1, 2, 100, 101], "cluster": 1}), 2)
    found.save("model.json")
    assert "--table" in CliRunner().invoke(app, "export model.json --to sql").stderr
    assert "does not apply" in CliRunner().invoke(app, "export model.json --to onnx --table t").stderr
    assert CliRunner().invoke(app, "export model.json --to sql --table t --dialect sqlite").exit_code == 0
    got = run_in("sqlite", Path("model.sql").read_text("utf-8"), pl.DataFrame({"x": [99], "cluster": 7}), "t")
    assert got == {"x": [99], "cluster": [7], "cluster_2": [1], "cluster_name": [found.names[1]]}


# Each fitted word, with other spellings of it.
SPELLINGS = {
    "street": {"Strasse": ["Straße", "STRAẞE"], "Office": ["Oﬃce", "Of\ufb01ce…"], "Maß": ["MASS", "maß"]},
    "city": {"Istanbul": ["ISTANBUL"], "Οδός": ["ΟΔΌΣ", "οδο\u0301\u03c3"], "서울": ["\u1109\u1165\u110b\u116e\u11af"]},
    "unit": {"m2": ["m²", "\uff2d\uff12"], "ガス": ["ｶﾞｽ"], "μg x": ["µG\u2003\u3000X", f"\u2002μg{' ' * 40}\vx"]},
    "sign": {"+": ["'+"], "-": ["'-"], "@home": ["'@Home"]},
    "gene": {"AA": [], "Aa": [], "aa": []},
    "member": {"Yes": ["SÍ", "\uff39"], "No": ["\uff2e\uff25\uff29\uff2e"]},
    "band": {"18-24": ["18—24", "18 24", "\uff118-24"], "25-34": ["25_34"], "groß": ["GROSS"]},
}


@pytest.mark.parametrize("column", SPELLINGS)
def test_every_spelling_of_a_category_gets_its_label(check, column):
    words = SPELLINGS[column]
    order = {column: list(words)} if column == "band" else None
    found = ct.segment(pl.DataFrame({column: [*words] * 10}), len(words), order=order, columns=[column])
    cells = {cell: word for word, others in words.items() for cell in (word, *others)}
    # One word is far commoner, as it must be to absorb another. Only a database's LOWER makes an i of the Turkish İ.
    table = pl.DataFrame({column: [*cells, *[next(iter(words))] * 20, "İSTANBUL", "é", None]})
    labels = dict(zip(words, found.labels, strict=False))
    assert [*found.assign(table, insist=True).labels[: len(cells)]] == [labels[word] for word in cells.values()]
    check(found, table)
