import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score, silhouette_score

import centroidal as ct


@pytest.mark.parametrize("effort", ["auto", "plain"])
def test_outliers_take_no_centre_from_a_group(effort):
    truth = np.repeat([0, 1, 2], [400, 200, 80])
    usual = np.array([[0, 0], [9, 0], [0, 9]])[truth] + np.random.default_rng(0).normal(size=(680, 2))
    X = np.concatenate([usual, [[5000, 0], [0, 7000]]])
    found = ct.segment(X, effort=effort)
    assert found.labels.tolist() == [*truth, 1, 2] == found.predict(X).tolist()
    assert found.prepared_centers == pytest.approx(np.array([usual[truth == at].mean(axis=0) for at in range(3)]))
    summary = found.summary
    assert summary["sizes"] == [400, 201, 81]
    assert summary["inertia"] == pytest.approx(np.square(X - found.prepared_centers[found.labels]).sum())
    assert (summary["silhouette"], summary["silhouette_exact"]) == (
        pytest.approx(silhouette_score(X, found.labels)),
        True,
    )
    assert summary["stability"] == [1, 1, 1]
    assert "2 far outliers" in summary["warnings"][0]


def test_one_cloud_is_cut_at_the_elbow_and_says_so():
    found = ct.segment(np.random.default_rng(0).normal(size=(500, 2)))
    assert found.summary["choice"]["k"] == 1 < found.k == found.summary["choice"]["elbow"]
    assert "No natural groups" in found.summary["explanation"]["verdict"]["headline"]


def test_a_filled_gap_does_not_hide_that_a_column_says_yes_or_no():
    answers = np.random.default_rng(0).choice([0, 1, np.nan], size=(900, 4), p=[0.49, 0.49, 0.02])
    choice = ct.segment(pl.DataFrame(answers, nan_to_null=True)).summary["choice"]
    assert choice["k"] == 1
    assert "independent categories" in choice["reason"]


@pytest.mark.parametrize("rows", [[[1.0]], [[1.0]] * 9, [[1.0], [2.0]], [[0.0], [1.0], [5.0]]])
def test_what_is_undefined_is_null(rows):
    summary = ct.segment(np.array(rows)).summary
    assert json.loads(json.dumps(summary, allow_nan=False)) == summary
    assert (summary["silhouette"] is None) == (summary["k"] in (1, len(rows)))


@pytest.mark.parametrize(("n_groups", "d"), [(5, 2), (8, 5), (12, 20)])
def test_one_k_too_many_names_the_halves(n_groups, d):
    rng = np.random.default_rng(n_groups)
    truth = np.arange(70 * n_groups) % n_groups
    found = ct.segment(40 * rng.normal(size=(n_groups, d))[truth] + rng.normal(size=(len(truth), d)), n_groups + 1)
    one, other = max((np.unique(found.labels[truth == at]).tolist() for at in range(n_groups)), key=len)
    verdict, clusters = (found.summary["explanation"][key] for key in ("verdict", "clusters"))
    assert verdict["finding"] == "other_k"
    assert f"Segments {one} ({clusters[one]['name']}) and {other} (" in verdict["text"]
    assert {own["cluster"]: own["neighbours"] for own in clusters if own["standing"] != "apart"} == {
        one: [other],
        other: [one],
    }


def test_levels_are_told_by_the_numbers_of_the_segments():
    places = np.repeat([[0, 0], [0, 9], [70, 0], [70, 9], [79, 0]], [90, 80, 70, 60, 50], axis=0)
    X = places + np.random.default_rng(0).normal(size=places.shape)
    (coarse,) = ct.segment(X).summary["explanation"]["verdict"]["levels"]
    assert coarse["segments"] == [[0, 1], [2, 3, 4]]
    verdict = ct.segment(X, 2).summary["explanation"]["verdict"]
    assert verdict["finding"] == "separate"
    assert verdict["levels"][0]["text"] == "Taken as 5 finer groups, segment 0 splits in 3 and segment 1 splits in 2."


def verdict_on(columns, k=None, **options):
    return ct.segment(pl.DataFrame(columns), k, **options).summary["explanation"]["verdict"]


@pytest.mark.parametrize("seed", range(4))
def test_three_shifts_are_found_beside_a_column_of_noise(seed):
    rng, shifts = np.random.default_rng(seed), np.arange(600) % 3
    minutes = rng.normal(480 * shifts, 40).astype(int) % 1440
    times = [f"{one // 60:02d}:{one % 60:02d}" for one in minutes]
    found = ct.segment(pl.DataFrame({"start": times, "noise": rng.normal(size=600)}))
    assert adjusted_rand_score(shifts, found.labels) == 1
    assert found.summary["explanation"]["verdict"]["finding"] == "separate"


@pytest.mark.parametrize("n_missing", [0, 8])
def test_places_spread_evenly_over_the_globe_are_no_groups(n_missing):
    rng = np.random.default_rng(1)
    north, east = np.degrees(np.arcsin(rng.uniform(-1, 1, 600))), rng.uniform(-180, 180, 600)
    latitudes = pl.Series(north).scatter(np.arange(n_missing), None) if n_missing else north
    assert verdict_on({"latitude": latitudes, "longitude": east, "z": rng.normal(size=600)})["grade"] == "cloud"
    assert verdict_on({"latitude": north, "longitude": east})["grade"] == "cloud"


def test_half_of_a_place_is_not_blamed():
    north, east, z = np.random.default_rng(0).normal(size=(3, 300))
    towns = {"latitude": 40 + np.arange(300) % 3 * 5 + north / 5, "longitude": 10 + east / 5}
    assert verdict_on(towns)["cautions"] == []
    assert verdict_on(towns | {"z": z}, 3)["cautions"][0].startswith("One place made this result: latitude/longitude")
