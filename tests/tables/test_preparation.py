from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import skew

import centroidal as ct
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.features.prepared import PreparedTable
from centroidal.tables.io.reading import open_table

N = 400


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def prepare(columns, **options):
    return PreparedTable.of(open_table(pl.DataFrame(columns, nan_to_null=True)), ColumnOptions(**options))


def coordinates(prepared, name):
    return prepared.rows[:, np.array(prepared.preparation.sources) == name].squeeze()


def z_scores(values):
    return (values - values.mean()) / values.std()


def test_a_tame_column_gets_plain_z_scores(rng):
    x = rng.uniform(5, 9, N)
    assert coordinates(prepare({"x": x}), "x") == pytest.approx(z_scores(x))


@pytest.mark.parametrize("kind", ["positive", "negative", "refunds", "mostly zero", "both signs"])
def test_long_tails_are_compressed_and_keep_their_order(rng, kind):
    x = rng.lognormal(4, 1.5, N)
    factors = {"negative": [-1], "refunds": [-0.1] + [1] * 49, "mostly zero": [0, 0, 1], "both signs": [-1, 1]}
    x *= np.resize(factors.get(kind, [1]), N)
    prepared = prepare({"x": x})
    found = coordinates(prepared, "x")
    assert "compressed" in prepared.decisions["x"].treatment
    assert abs(skew(found)) < 2 < np.abs(z_scores(x)).max() - np.abs(found).max()
    assert (np.diff(found[x.argsort()]) >= 0).all()
    assert prepared.preparation.in_own_units(prepared.rows, [])["x"] == pytest.approx(x, abs=1e-9)


def test_compression_does_not_tear_a_crowd_about_zero(rng):
    x = np.append(rng.normal(size=9000), rng.lognormal(3, 1, 1000))
    counts = np.histogram(coordinates(prepare({"x": x}, transforms={"x": "log"}), "x")[:9000], 5)[0]
    assert counts.argmax() == 2


def test_one_slip_neither_silences_its_column_nor_rules_the_table(rng):
    born = rng.normal(1970, 10, N)
    found = coordinates(prepare({"born": np.append(born, 19700)}), "born")
    assert found[:-1].std() == pytest.approx(1, abs=0.05)
    assert 4 < found[-1] < 12


@given(st.integers(0, 99), st.sampled_from([1e-6, 0.01, 100, 1e9]))
def test_the_unit_does_not_matter(seed, unit):
    x = np.random.default_rng(seed).lognormal(0, seed / 50 + 0.1, 60)
    assert prepare({"x": x * unit}).rows == pytest.approx(prepare({"x": x}).rows, abs=1e-9)


@pytest.mark.parametrize(("unit", "fault"), [(1e200, "too large"), (1e-200, "too small")])
def test_a_column_that_cannot_be_squared_is_named(rng, unit, fault):
    with pytest.raises(ct.InputError, match=f"'x' has .*{fault}"):
        prepare({"x": unit * rng.random(N), "y": rng.random(N)})


def test_any_two_categories_are_as_far_apart_as_two_random_rows_in_a_number(rng):
    columns = {"x": rng.random(N), "y": rng.random(N), "two": ["a"] * 390 + ["b"] * 10, "four": list("abcd") * 100}
    prepared = prepare(columns)
    for name in ("two", "four"):
        found = coordinates(prepared, name)
        assert np.square(found[0] - found[-1]).sum() == pytest.approx(2)


def test_many_categories_together_weigh_no_more_than_the_numbers(rng):
    prepared = prepare({"x": rng.random(N), **{f"c{at}": rng.choice(list("abc"), N) for at in range(9)}})
    assert prepared.rows.var(axis=0).sum() == pytest.approx(2, abs=0.01)


def test_rare_categories_are_pooled_unless_kept():
    columns = {"status": ["single"] * 200 + ["married"] * 198 + ["YOLO", "Absurd"]}
    pooled = prepare(columns)
    assert pooled.rows[[0, 200, -1]].tolist() == [[1, 0], [0, 1], [0, 0]]
    assert "YOLO" not in str(pooled.preparation.to_saved())
    assert prepare(columns, transforms={"status": "all"}).rows.shape[1] == 4


@pytest.mark.parametrize("later", ["KID'S 3-5.", "kid\N{RIGHT SINGLE QUOTATION MARK}s 3-5", "kid's 3\N{EN DASH}5"])
def test_another_file_may_spell_a_category_in_another_way(later):
    prepared = prepare({"shelf": ["kid's 3-5", "men", "women"] * 9})
    rows, _ = prepared.preparation.coordinates({"shelf": pl.Series([later], dtype=pl.Enum([later]))})
    assert rows.tolist() == prepared.rows[:1].tolist()


def test_dates_count_back_from_the_last_plausible_one():
    days = [date(2024, 1, 1) + timedelta(at) for at in range(100)]
    prepared = prepare({"day": [*days, date(2204, 3, 1)]}, scale="none")
    assert prepared.rows.ravel().tolist() == [*range(99, -1, -1), 0]
    assert prepare({"day": days}, scale="none", as_of="2024-04-19").rows[-1] == 10
    serial = prepare({"order_date": [45292 + at for at in range(100)]}, scale="none")
    assert serial.decisions["order_date"].treatment == "days before 2024-04-09, unscaled"


def test_a_gap_is_estimated_from_the_rest_of_its_row(rng):
    whole = rng.normal(size=(N, 1)) + rng.normal(0, 0.2, (N, 4))
    columns = dict(zip("abcd", whole.T, strict=True)) | {"a": np.where(np.arange(N) < 100, np.nan, whole[:, 0])}
    for gaps, least, most in [("auto", 0, 0.3), ("mean", 0.8, 1.2)]:
        prepared = prepare(columns, gaps=gaps)
        filled = np.array(prepared.preparation.in_own_units(prepared.rows, [])["a"])
        assert least < (filled - whole[:, 0])[:100].std() < most


def test_whole_weights_act_as_repeated_rows(rng):
    x, counts = rng.lognormal(size=N), rng.integers(0, 4, N)
    y = np.where(rng.random(N) < 0.1, np.nan, x * rng.lognormal(0, 0.3, N))
    columns = {"x": x, "y": y, "c": rng.choice(list("abc"), N)}
    weighted = prepare(columns | {"n": counts}, weight="n")
    repeated = prepare({name: values.repeat(counts) for name, values in columns.items()})
    assert weighted.rows.repeat(counts, axis=0) == pytest.approx(repeated.rows)


def test_chunks_are_prepared_as_the_whole_is(rng):
    n = 200_000
    x = rng.lognormal(size=n)
    prepared = prepare({"x": x, "y": np.where(x > 3, np.nan, x + rng.random(n)), "c": rng.choice(list("abc"), n)})
    values = prepared.selection.used_for("forms")
    for part in (slice(0, 1), slice(100_000, 110_000)):
        rows, _ = prepared.preparation.coordinates({name: column[part] for name, column in values.items()})
        assert np.array_equal(rows, prepared.rows[part])


def test_what_each_column_is_used_for(rng):
    expected = {
        "counter": (rng.permutation(N) * 7 + 100, "id", "left out"),
        "Konto": (rng.integers(10**9, 10**10, N), "id", "left out"),
        "population": (rng.integers(10**7, 10**10, N), "number", "forms"),
        "Individual ID": ([f"N{at // 2}" for at in range(N)], "id", "left out"),
        "name": ([f"Person {at}" for at in range(N)], "text", "left out"),
        "Region": (rng.integers(1, 4, N), "category", "forms"),
        "sales by region": (rng.integers(1, 4, N), "number", "forms"),
        "complained": (rng.integers(0, 2, N), "category", "forms"),
        "children": (rng.integers(0, 3, N), "number", "forms"),
        "year": (rng.integers(2007, 2010, N), "number", "describes"),
        "year of birth": (rng.integers(1950, 2000, N), "number", "forms"),
        "town": ([f"town {at % 150}" for at in range(N)], "category", "left out"),
        "seldom": (np.where(np.arange(N) < 300, np.nan, rng.random(N)), "number", "describes"),
        "cluster": (rng.integers(0, 4, N), "ignored", "left out"),
        "source": (["export"] * N, "ignored", "left out"),
    }
    columns = {name: values for name, (values, *_) in expected.items()}
    found = prepare(columns).decisions
    assert {name: found[name][:2] for name in found} == {name: own[1:] for name, own in expected.items()}

    found = prepare(columns, roles={"Region": "number", "year": "category", "children": "id"}, describe="cluster")
    assert [found.decisions[name][:2] for name in ("Region", "year", "children", "cluster")] == [
        ("number", "forms"),
        ("category", "forms"),
        ("id", "left out"),
        ("number", "describes"),
    ]


@pytest.mark.parametrize("period", ["studyName", "Batch", "batch_number", "field season", "year"])
def test_a_period_and_the_dates_that_give_it_away_only_describe(rng, period):
    seasons = rng.integers(0, 3, N)
    columns = {
        period: [f"PAL{season}" for season in seasons],
        "laid": np.datetime64("2007-11-01") + 365 * seasons + rng.integers(0, 30, N),
        "born": np.datetime64("2000-01-01") + 365 * seasons + rng.integers(0, 900, N),
        "batch size": rng.integers(1, 9, N),
        "study hours": rng.integers(1, 9, N),
    }
    assert list(prepare(columns).selection.used_for("describes")) == [period, "laid"]
    assert prepare(columns, roles={"laid": "date"}).decisions["laid"].use == "forms"


def test_transforms_and_importance_override(rng):
    x = rng.lognormal(0, 2, N)
    prepared = prepare({"a": x, "b": x}, transforms={"a": "standard", "b": "none"}, importance={"a": 3})
    assert coordinates(prepared, "a") == pytest.approx(3 * z_scores(x))
    assert coordinates(prepared, "b").tolist() == x.tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"roles": {"x": "colour"}}, "roles= for 'x' must be one of 'number'"),
        ({"roles": {"word": "date"}}, "must hold dates"),
        ({"transforms": {"word": "log"}}, "must be auto or all"),
        ({"transforms": {"x": "log"}, "describe": "x"}, "does not form the clusters"),
        ({"importance": {"x": -1}}, "from 0.001"),
        ({"weight": "x"}, "row 1 has the weight -1"),
        ({"weight": "gappy"}, "row 2 has no weight"),
        ({"weight": "x", "describe": "x"}, "cannot be in"),
        ({"as_of": "soon"}, "as_of= must be"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ct.InputError, match=message):
        prepare({"x": [-1, 2, 7, 3], "gappy": [1, None, 2, 4], "word": list("abab")}, **options)


def test_limits_on_categories(rng):
    with pytest.raises(ct.InputError, match="1,001 categories, and the limit is 1,000"):
        prepare({"x": np.arange(1001)}, roles={"x": "category"})
    with pytest.raises(ct.InputError, match="2,020 categories in all, and the limit is 2,000"):
        prepare({f"c{at}": [f"level {row % 20}" for row in range(100)] for at in range(101)})
