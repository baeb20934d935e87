"""Identifiers and a flag's codes shape nothing, and columns in one unit share a scale or make a shape."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import zscore
from sklearn.metrics import adjusted_rand_score

import centroidal as ct
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.features.prepared import PreparedTable
from centroidal.tables.io.reading import open_table
from centroidal.tables.parsing.options import ReadOptions

N = 300


def prepare(frame, **options):
    return PreparedTable.of(open_table(frame, ReadOptions()), ColumnOptions(**options))


def in_table_order(prepared, frame):
    names = [feature.name for feature in prepared.preparation.features]
    return prepared.rows[:, [names.index(name) for name in frame.columns]]


def measures():
    return pl.DataFrame(np.random.default_rng(0).normal(50, 5, (N, 2)), schema=["sales", "staff"])


@pytest.mark.parametrize("name", ["#", "storenum", "rownames", "Unnamed: 0", "Store #", "S.No", "cust_no", "ticketid"])
def test_an_identifier_shapes_nothing(name):
    ids = pl.Series(name, np.random.default_rng(1).choice(5000, N, replace=False))
    assert np.array_equal(prepare(measures().with_columns(ids)).rows, prepare(measures()).rows)


@pytest.mark.parametrize("codes", [(1, 2), (2, 1), (-1, 1), (0, 100), (0.5, 7.25), ("a", "b")])
def test_any_two_codes_of_a_flag_give_the_same_rows(codes):
    flags = (np.arange(N) % 7 == 0).astype(int)
    coded, plain = (measures().with_columns(dependents=own) for own in (np.array(codes)[flags], flags))
    assert np.array_equal(prepare(coded).rows, prepare(plain).rows)


def test_two_values_are_a_number_if_given_a_transform():
    frame = measures().with_columns(dose=np.arange(N) % 2 * 5)
    assert prepare(frame, transforms={"dose": "standard"}).decisions["dose"].role == "number"


def pixels():
    rng = np.random.default_rng(0)
    return pl.DataFrame(np.column_stack([rng.integers(0, 17, (N, 11)), rng.binomial(3, 0.1, N)]))


@pytest.mark.parametrize(("frame", "options"), [(pixels(), {}), (pixels() * 0.37, {"scale": "shared"})])
def test_a_shared_scale_keeps_the_columns_in_proportion(frame, options):
    values, prepared = frame.to_numpy(), prepare(frame, **options)
    expected = (values - values.mean(axis=0)) / np.sqrt(values.var(axis=0).mean())
    assert in_table_order(prepared, frame) == pytest.approx(expected)
    assert {decision.treatment for decision in prepared.decisions.values()} == {"on a shared scale"}


@pytest.mark.parametrize(
    "frame", [pixels() / 16, pixels()[:, :6], pixels().select(pl.nth(at) * (at + 1) for at in range(12))]
)
def test_no_scale_is_shared_unasked_without_one_plain_range(frame):
    assert not any("shared" in decision.treatment for decision in prepare(frame).decisions.values())


def loads():
    """Two daily shapes, at levels that differ a hundredfold."""
    rng, hours = np.random.default_rng(0), np.arange(12)
    peaks = 1 + 3 * np.exp(-((hours - np.where(np.arange(N) % 2, 3, 9)[:, None]) ** 2) / 4)
    return pl.DataFrame(
        (peaks + rng.normal(0, 0.2, (N, 12))) * 10 ** rng.uniform(0, 2, (N, 1)), [f"h{at}" for at in hours]
    )


def test_a_shape_is_the_row_standardised():
    frame = loads()
    assert in_table_order(prepare(frame, scale="shape"), frame) == pytest.approx(zscore(frame.to_numpy(), axis=1))
    assert not prepare(frame.vstack(frame[:1] * 0 + 0.1), scale="shape").rows[-1].any()
    with pytest.raises(ct.InputError, match="at least 3 columns"):
        prepare(frame[:, :2], scale="shape")


@pytest.mark.parametrize("memory", [None, "1MB"])
def test_shapes_are_clustered_explained_and_applied(tmp_path, memory):
    frame, rng = loads(), np.random.default_rng(0)
    frame[0, "h3"] = None
    frame.with_columns(note=pl.Series([rng.bytes(1600).hex() for _ in range(N)])).write_csv(tmp_path / "loads.csv")
    found = ct.segment(tmp_path / "loads.csv", 2, scale="shape", memory=memory)
    assert adjusted_rand_score(np.arange(N) % 2, found.labels) == 1
    for cluster in found.summary["explanation"]["clusters"]:
        assert "(shape)" in cluster["rule"]["text"]
        assert cluster["rule"]["recall"] > 0.98
    found.save(tmp_path / "model.json")
    assert np.array_equal(ct.load(tmp_path / "model.json").predict(frame[1:9] * 1.2), found.labels[1:9])
