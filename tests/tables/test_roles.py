"""Places, cycles and ordered categories, from detection to a later file."""

from datetime import datetime, time, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.spatial.distance import pdist
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import haversine_distances

import centroidal as ct
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.features.prepared import PreparedTable
from centroidal.tables.io.reading import open_table

N = 300
GROUPS = np.arange(N) % 3
TOWNS = {
    "meridian": [(40, -74), (42, -74), (44, -74)],
    "greenwich": [(51.5, -1.5), (51.5, 0), (51.5, 1.5)],
    "date line": [(-17, 178), (-17, 180), (-17, -178)],
}
AGREEMENT = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


def prepare(frame, **options):
    return PreparedTable.of(open_table(frame), ColumnOptions(**options))


def roles_of(columns, **options):
    return [decision.role for decision in prepare(pl.DataFrame(columns), **options).decisions.values()]


def towns(where="date line"):
    north, east = (np.array(TOWNS[where])[GROUPS] + np.random.default_rng(0).normal(0, 0.1, (N, 2))).T
    return pl.DataFrame({"lat": north.round(4), "lon": ((east + 180) % 360 - 180).round(4)})


def shifts(layout="%H:%M", later=0):
    hours = 8 * GROUPS + later + np.random.default_rng(0).normal(0, 0.5, N)
    return pl.DataFrame({"start": [f"{datetime(2026, 1, 2) + timedelta(hours=one):{layout}}" for one in hours]})


def answers():
    return pl.DataFrame({"q": np.array(AGREEMENT)[np.where(GROUPS == 1, 2, 3 * GROUPS // 2 + np.arange(N) % 2)]})


def clusters_of(found):
    return [found.summary["explanation"]["clusters"][label] for label in found.labels[:3]]


@pytest.mark.parametrize("where", TOWNS)
def test_places_lie_as_on_the_globe(where):
    frame = towns(where)
    arcs = haversine_distances(np.radians(frame.to_numpy()))
    chords, distances = 2 * np.sin(arcs[np.triu_indices(N, 1)] / 2), pdist(prepare(frame).rows)
    assert distances == pytest.approx(chords * distances[0] / chords[0], rel=1e-6)

    found = ct.segment(frame, 3)
    assert adjusted_rand_score(GROUPS, found.labels) == 1
    centers = np.radians(found.centers.to_numpy()[found.labels[:3]])
    assert 6371 * haversine_distances(centers, np.radians(TOWNS[where])).diagonal().max() < 4
    away = 6371 * haversine_distances(np.radians(frame.to_numpy()[::3]), centers[:1])
    assert found.profiles["km from centre"][int(found.labels[0])] == pytest.approx(np.median(away), abs=0.01)
    assert all(one["name"].startswith("around ") and one["rule"]["recall"] == 1 for one in clusters_of(found))


def test_a_place_needs_both_names_degrees_and_the_same_options():
    north, east = towns()
    assert roles_of({"pickupLatitude": north, "pickupLongitude": east}) == ["place"] * 2
    assert roles_of({"lat": [10.0] * N, "lng": east}) == ["place"] * 2
    assert roles_of({"lat": north * 100, "long": east}) == ["number"] * 2
    assert roles_of({"pickup_lat": north, "dropoff_lon": east}) == ["number"] * 2
    assert roles_of({"lat": [0.0] * N, "lon": [0.0] * N, "x": east}) == ["ignored", "ignored", "number"]
    assert roles_of(towns(), ignore="lon") == ["number", "ignored"]
    assert roles_of({"x": east, "y": north}, roles={"y": "place", "x": "place"}) == ["place"] * 2


def test_a_shift_across_midnight_is_one_cluster():
    found = ct.segment(shifts(), 3)
    assert adjusted_rand_score(GROUPS, found.labels) == 1
    night = clusters_of(found)[0]
    assert night["name"][:-2] in ("start around 23:", "start around 00:")
    assert found.centers["start"][night["cluster"]][:4] in ("23:5", "00:0")
    (arc,) = night["rule"]["conditions"]
    assert 17 * 3600 < arc["value"][0] < 23 * 3600
    assert 3600 < arc["value"][1] < 7 * 3600
    assert night["rule"]["recall"] == night["rule"]["precision"] == 1


@pytest.mark.parametrize(
    ("name", "cells", "options", "turns"),
    [
        ("at", [time(23), time(1), time(12)], {}, [23 / 24, 1 / 24, 0.5]),
        ("at", ["12 am", "12:30 PM", "6pm"], {}, [0, 12.5 / 24, 0.75]),
        ("day", ["Sun", "monday", "THURS"], {}, [6 / 7, 0, 3 / 7]),
        ("month", [12, 1, 6], {}, [0, 1 / 12, 0.5]),
        ("wind", ["N", "north-west", "SSE"], {}, [0, 14 / 16, 7 / 16]),
        ("bearing", [359.0, 1.0, -90.0], {}, [359 / 360, 1 / 360, 0.75]),
        ("phase", [0, 1, 27], {"period": {"phase": 28}}, [0, 1 / 28, 27 / 28]),
        ("tide", ["low", "ebb", "high"], {"order": {"tide": ["low", "flood", "high", "ebb"]}}, [0, 0.75, 0.5]),
        ("sold", ["2026-01-04", "2026-01-05", "2026-03-05"], {"period": {"sold": 7}}, [6 / 7, 0, 3 / 7]),
    ],
)
def test_cycles_lie_on_a_circle(name, cells, options, turns):
    distances = pdist(prepare(pl.DataFrame({name: cells}), roles={name: "cycle"}, **options).rows)
    chords = np.sin(np.pi * pdist(np.array(turns)[:, None]))
    assert distances / distances[0] == pytest.approx(chords / chords[0])


def test_the_hole_in_a_ring_of_times_is_no_sign_of_groups():
    rng = np.random.default_rng(0)
    for hours in (rng.uniform(0, 24, 600), rng.normal(14, 5, 600) % 24):
        assert prepare(pl.DataFrame({"hour": hours}), roles={"hour": "cycle"}).preparation.indicators == [[0, 1]]
    assert not prepare(shifts()).preparation.indicators


def test_a_weekend_is_named_across_the_end_of_the_week():
    days = pl.DataFrame({"day": ["Sat", "Sun", "Mon", "Wed", "Thu"] * 30})
    found = ct.segment(days, 2, roles={"day": "cycle"})
    assert clusters_of(found)[0]["rule"]["text"] == "day is Saturday to Monday"


@pytest.mark.parametrize(
    ("order", "options"),
    [
        (AGREEMENT, {}),
        (["low", "medium", "high"], {}),
        (["never", "rarely", "sometimes", "often", "always"], {}),
        (["under 18", "18-24", "25-64", "65+"], {"roles": {"x": "ordered"}}),
        (["egg", "larva", "pupa", "adult"], {"order": {"x": ["egg", "larva", "pupa", "adult"]}}),
    ],
)
def test_levels_are_equal_steps_in_their_order(order, options):
    steps = np.diff(prepare(pl.DataFrame({"x": order * 10}), **options).rows[: len(order), 0])
    assert steps == pytest.approx(np.full(len(steps), 1 / np.arange(len(order)).std()))


@pytest.mark.parametrize("form", ["pandas", "polars", "arrow", "parquet"])
def test_a_declared_order_makes_runs_of_neighbours(form, tmp_path):
    order = ["egg", "larva", "pupa", "adult", "dead", "dust"]
    ranks = np.random.default_rng(0).integers(0, 6, N)
    frame = pd.DataFrame({"stage": pd.Categorical.from_codes(ranks, order, ordered=True)})
    frame.to_parquet(tmp_path / "stages.parquet")
    enum = pl.DataFrame({"stage": pl.Series(order, dtype=pl.Enum(order))[ranks]})
    found = ct.segment(
        {"pandas": frame, "polars": enum, "arrow": pa.table(frame), "parquet": tmp_path / "stages.parquet"}[form], 2
    )
    assert adjusted_rand_score(ranks < 3, found.labels) == 1
    names = {one["name"] for one in found.summary["explanation"]["clusters"]}
    assert names == {"stage egg to pupa", "stage adult to dust"}
    assert [line["level"] for line in found.summary["explanation"]["profile"]] == order


@pytest.mark.parametrize(
    "levels", [["low", "high", "broken"], ["S", "M", "D", "W"], ["Mon", "Tue", "Wed"], ["1:10", "1:20", "1:50"]]
)
def test_other_words_stay_categories(levels):
    assert roles_of({"x": levels * 10}) == ["category"]


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"x": ["cat", "dog", "eel"]}, {"roles": {"x": "ordered"}}, "no evident order.*order="),
        ({"x": ["cat", "dog", "eel"]}, {"order": {"x": ["cat", "dog"]}}, "'eel' in row 3. Add it to order="),
        ({"x": ["cat", "dog", "eel"]}, {"order": {"x": "cat"}}, "two or more levels"),
        ({"x": ["cat", "dog", "eel"]}, {"roles": {"x": "cycle"}}, "no times, weekdays.*'cat'"),
        ({"x": [1, 2, 3]}, {"roles": {"x": "cycle"}}, "unknown length.*period="),
        ({"x": [930, 1400, 3]}, {"period": {"x": 24}}, "numbers up to 24, but it has '930'"),
        ({"x": [1, 2, 3]}, {"roles": {"x": "place"}}, "half of a place"),
        ({"y": [100, 120, 3], "x": [1, 2, 3]}, {"roles": {"y": "place", "x": "place"}}, "latitudes from -90 to 90"),
    ],
)
def test_what_cannot_be_read_is_an_error(columns, options, message):
    with pytest.raises(ct.InputError, match=message):
        prepare(pl.DataFrame(columns), **options)


def everything():
    frame = pl.concat([towns(), shifts(), answers()], how="horizontal")
    frame[10, "lat"], frame[11, "lon"], frame[12, "start"], frame[13, "q"] = None, None, None, "Don't know"
    return frame


@pytest.mark.parametrize(
    "options",
    [{"method": name} for name in ("gmm", "hierarchical", "trimmed")]
    + [{"method": "medoids", "metric": "gower"}, {"gaps": "ignore"}],
)
def test_other_methods_take_the_roles(options, tmp_path):
    found = ct.segment(everything(), 3, **options)
    kept = found.labels >= 0
    assert adjusted_rand_score(GROUPS[kept], found.labels[kept]) > 0.95
    found.save(tmp_path / "model.json")
    assert np.array_equal(ct.load(tmp_path / "model.json").assign(everything()).labels, found.labels)


@pytest.mark.parametrize("memory", [None, "1MB"])
def test_the_roles_are_saved_and_read_a_later_file_spelled_otherwise(tmp_path, memory):
    def written(frame):
        rng = np.random.default_rng(0)
        frame.with_columns(note=pl.Series([rng.bytes(1600).hex() for _ in range(N)])).write_csv(tmp_path / "rows.csv")
        return tmp_path / "rows.csv"

    found = ct.segment(written(everything()), 3, memory=memory)
    assert list(found.summary["columns"].values()) == ["place", "place", "cycle", "ordered", "id"]
    assert adjusted_rand_score(GROUPS, found.labels) == 1
    assert (
        found.model.preparation.to_saved()["features"][1:]
        == prepare(everything()).preparation.to_saved()["features"][1:]
    )
    found.report(tmp_path / "report.html")
    assert "km from centre" in (tmp_path / "report.html").read_text("utf-8")
    found.save(tmp_path / "model.json")
    model = ct.load(tmp_path / "model.json")

    later = pl.DataFrame(
        {
            "Q": answers()["q"].str.to_uppercase().replace("NEUTRAL", "Neither agree nor disagree"),
            "START": shifts("%I:%M %p")["start"],
            "Lon": [f"{abs(east)}° {'EW'[east < 0]}" for east in towns()["lon"]],
            "Lat": [f"{-north} S" for north in towns()["lat"]],
        }
    )
    again, first = model.assign(written(later), memory=memory), model.assign(everything())
    assert again.distances[14:] == pytest.approx(first.distances[14:])
    assert not again.summary["warnings"]
    assert model.predict(later[:1]).tolist() == [found.labels[0]]

    moved = everything().with_columns(pl.col("lat") + 30, shifts(later=4)["start"], q=pl.lit("agree"))
    assert all(record["drifted"] for record in model.assign(written(moved), memory=memory).summary["drift"])
    for broken, message in [(later.drop("Lon"), "'lon'"), (later.with_columns(START=pl.lit("noon")), "times of day")]:
        with pytest.raises(ct.InputError, match=message):
            model.assign(written(broken), memory=memory)
        assert len(model.assign(written(broken), insist=True, memory=memory).labels) == N


def test_codes_are_no_measures_however_many_there_are():
    many = 61_000 + np.arange(N) % 100 * 37
    names = ["district", "SIC code", "lines of code", "state"]
    assert roles_of(dict.fromkeys(names, many) | {"policePrecinct": GROUPS}) == [
        *["id"] * 2,
        *["number"] * 2,
        "category",
    ]
