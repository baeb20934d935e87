import json
import re
from datetime import date

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import centroidal as ct
from centroidal.tables.chunks import open_chunks
from centroidal.tables.io.reading import open_table
from centroidal.tables.io.writing import blocks_with, write_blocks
from centroidal.tables.parsing.options import ReadOptions
from centroidal.tables.sampling import draw_sample
from centroidal.workflows.table.predict import Predictor

SPEND, AGE = pl.col("spend"), pl.col("age")


@pytest.fixture(scope="module")
def june(customers):
    return ct.segment(customers(), truth="planted")


@pytest.fixture(scope="module")
def july(customers):
    return customers(seed=1, today=date(2025, 7, 31))


def drifted(assignment):
    return {record["column"] for record in assignment.summary["drift"] if record["drifted"]}


def test_a_messy_table_gives_its_segments_with_no_options(june):
    assert june.k == 3
    assert june.summary["truth"]["adjusted_rand"] > 0.95


@pytest.mark.parametrize("today", [date(2025, 7, 31), date(2025, 10, 31), date(2027, 1, 31)])
def test_a_later_file_is_neither_drift_nor_unusual(june, customers, today):
    later = customers(seed=1, today=today)
    found = june.assign(later)
    assert adjusted_rand_score(later["planted"], found.labels) > 0.9
    assert drifted(found) == set()
    assert found.unusual[0]
    assert found.unusual.sum() < 15


def test_as_of_pins_the_reference_so_that_no_row_depends_on_the_others(june, customers):
    later = customers(seed=1, today=date(2027, 1, 31))
    whole, one = (june.assign(part, as_of=date(2027, 1, 31)) for part in (later, later[5]))
    assert one.distances[0] == whole.distances[5]


def test_the_saved_model_repeats_the_fit_and_holds_no_rows(june, customers, tmp_path):
    june.save(tmp_path / "model.json")
    loaded, table = ct.load(tmp_path / "model.json"), customers()
    found = loaded.assign(table.select(table.columns[::-1]))
    assert found.labels.tolist() == june.labels.tolist()
    assert np.square(found.distances).sum() == pytest.approx(june.summary["inertia"])
    assert loaded.profiles.equals(june.profiles)
    assert "C0-" not in (tmp_path / "model.json").read_text()


def test_drift_and_new_categories_are_reported(june, july):
    region = pl.col("region").replace("A", "Z").str.to_lowercase()
    found = june.assign(july.with_columns(AGE + 12, SPEND * 2, region))
    assert drifted(found) == {"age", "spend", "region"}
    assert found.summary["new_categories"] == {"region": {"z": (july["region"] == "A").sum()}}


FAULTS = {
    "no column 'age'": lambda table: table.drop("age"),
    "'age' has no values": lambda table: table.with_columns(age=None),
    "'channel' has no values": lambda table: table.with_columns(channel=pl.lit("")),
    "'age' is nearly empty": lambda table: table.with_columns(age=pl.when(pl.int_range(pl.len()) < 5).then(AGE)),
    "'spend' holds only zeros": lambda table: table.with_columns(SPEND * 0),
    "'spend' must hold numbers": lambda table: table.with_columns(spend="channel"),
    "'spend' seems to be in another unit.*times as large": lambda table: table.with_columns(SPEND * 100),
    "'spend' seems to be in another unit.*1/": lambda table: table.with_columns(SPEND / 1000),
    "'age' seems to be in another unit": lambda table: table.head(10).with_columns(AGE * 12),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_stops_the_run_unless_the_user_insists(june, july, message):
    table = FAULTS[message](july)
    with pytest.raises(ct.InputError, match=f"{message}.*insist=True"):
        june.assign(table)
    found = june.assign(table, insist=True)
    assert (found.labels >= 0).all()
    assert found.summary["warnings"][0].endswith("Went on, as told.")


def test_small_and_lopsided_files_are_honest(june, july):
    small = [july.sample(n, seed=seed) for n in (1, 2, 3, 10) for seed in range(8)]
    assert not any(drifted(june.assign(part)) for part in [*small, july.filter(AGE.is_null()).head(2)])
    ranked = july.sort("spend")
    for part in (ranked.head(40), ranked.tail(40), *july.partition_by("planted")):
        assert "spend" in drifted(june.assign(part))


def test_one_row_of_text_is_read_as_the_fit_was(customers, file_of):
    table = customers(90).select("age", "last_order", flag=pl.col("orders") > 4, store_type=pl.col("planted") + 1)
    found = ct.segment(file_of(table.write_csv(date_format="%d/%m/%Y")), 3)
    alone = found.assign(file_of("age,last_order,flag,store_type\n30,01/06/2025,Yes,2.0\n"))
    typed = pl.DataFrame({"age": [30], "last_order": [date(2025, 6, 1)], "flag": [True], "store_type": [2]})
    assert alone.distances.tolist() == found.assign(typed).distances.tolist()
    assert alone.summary["new_categories"] == {}


def test_chunks_give_the_results_of_the_whole(june, july, tmp_path):
    july.with_columns(AGE + 12).write_parquet(path := tmp_path / "july.parquet")
    whole, predictor = june.assign(path, as_of="2025-07-31"), Predictor(june.model, False, "2025-07-31", None)
    with open_chunks(path, chunk_bytes=20_000) as chunks:
        predictor.learn_spellings(chunks, draw_sample(chunks))
        parts = [predictor.assign_chunk(chunk).to_frame() for chunk in chunks]
    assert len(parts) > 2
    assert pl.concat(parts).equals(whole.to_frame().drop("cluster_name"))
    assert json.dumps(predictor.finish()) == json.dumps(whole.summary)


def test_like_keeps_the_numbers_when_the_sizes_change_places(june, july):
    table = pl.concat([july.filter(planted=0).head(40), july.filter(pl.col("planted") > 0)])
    found = ct.segment(table, like=june)
    assert found.summary["sizes"][0] < found.summary["sizes"][2]
    assert (found.labels == found.previous_labels).mean() > 0.97
    assert found.summary["columns"]["planted"] == "ignored"
    assert np.trace(found.summary["like"]["table"]) == (found.labels == found.previous_labels).sum()
    assert found.assign(table).labels.tolist() == found.labels.tolist()


@pytest.mark.parametrize("k", [2, 5])
def test_like_with_another_k(june, july, k):
    table = np.array(ct.segment(july, k, like=june).summary["like"]["table"])
    assert table.shape == (3, k)
    assert table[:k].argmax(axis=1).tolist() == list(range(min(3, k)))


def test_neither_the_order_of_rows_nor_that_of_columns_matters(june, customers):
    table = customers()
    order = np.random.default_rng(0).permutation(len(table))
    turned = ct.segment(table[order].select(table.columns[::-1]), truth="planted")
    assert turned.labels.tolist() == june.labels[order].tolist()
    assert np.array_equal(turned.prepared_centers, june.prepared_centers)


@pytest.mark.parametrize("k", [2, "auto"])
def test_weights_move_the_centres(k):
    table = pl.DataFrame({"x": [0.0, 1, 10, 11, 500], "n": [30, 10, 10, 10, 0]})
    found = ct.segment(table, k, weight="n", scale="none")
    means = [np.average(table["x"].filter(own), weights=table["n"].filter(own)) for own in found.labels == [[0], [1]]]
    assert found.centers["x"][:2].to_list() == pytest.approx(means)


def test_a_long_column_held_as_float32_is_applied_and_shown_as_it_was_written(monkeypatch, tmp_path):
    monkeypatch.setattr("centroidal.tables.features.downcasting._LONG_COLUMN", 100)
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"short": rng.choice([0.1, 0.3, 7.7], 300), "long": 1e6 + rng.random(300)})
    found = ct.segment(table, 3)
    assert {name for name, baseline in found.model.baselines.items() if "float32" in baseline.spelling} == {"short"}
    again = found.assign(table)
    assert np.square(again.distances).sum() == pytest.approx(found.summary["inertia"], rel=1e-12)
    assert [record["shift"] for record in again.summary["drift"]] == [0, 0]
    found.report(tmp_path / "report.html")
    assert not re.search(r"0\.10000|0\.30000|7\.69999", (tmp_path / "report.html").read_text("utf-8"))


def test_few_rows_of_the_fit_are_unusual_when_a_category_makes_clusters_tight():
    rng = np.random.default_rng(0)
    kinds = rng.choice(3, 1000)
    channels = np.take(["app", "store", "web"], np.where(rng.random(1000) < 0.9, kinds, rng.choice(3, 1000)))
    table = pl.DataFrame(
        {"x": 20 * kinds + rng.normal(size=1000), "y": 20 * kinds + rng.normal(size=1000), "by": channels}
    )
    assert ct.segment(table, 3).assign(table).unusual.mean() <= 0.01


def test_those_who_have_not_come_back_lapse_in_next_months_file():
    rng, october = np.random.default_rng(0), np.datetime64("2026-10-31")
    days = october - np.append(0, rng.exponential(40, 599).astype(int))
    old = pl.DataFrame({"last_order": days, "born": october - rng.integers(9000, 25_000, 600)})
    model = ct.segment(old, 3, importance={"born": 0.1})
    # A quarter order again in November, and a much younger customer joins.
    days = np.where(np.arange(600) % 4, days, october + np.append(30, rng.integers(1, 31, 599)))
    new = old.with_columns(pl.Series("last_order", days), old["born"].clone().scatter(1, date(2008, 1, 1)))
    scored = model.assign(new)
    assert scored.summary["as_of"] == "2026-11-30"
    assert (scored.labels == model.assign(new, as_of="2026-11-30").labels).all()
    assert (scored.labels[1::4] != model.labels[1::4]).mean() > 0.3
    kept = model.assign(new, as_of="fit")
    assert kept.summary["as_of"] == "2026-10-31"
    assert (kept.labels[2::4] == model.labels[2::4]).all()
    assert model.assign(old[1:50]).summary["as_of"] == "2026-10-31"


def test_a_models_own_output_gets_the_same_labels(tmp_path):
    table = pl.DataFrame({"result": ["+ve", "-ve", "@home", "=same"] * 20, "x": np.arange(80) % 7})
    found = ct.segment(table, 4, importance={"result": 9})
    write_blocks(tmp_path / "clusters.csv", blocks_with(open_table(table, ReadOptions()), found.to_frame()))
    assert "'+ve" in (tmp_path / "clusters.csv").read_text()
    assert (found.predict(tmp_path / "clusters.csv") == found.labels).all()


def test_noise_under_the_old_model_is_written_as_noise():
    rows = np.random.default_rng(0).normal(size=(200, 2)) + 30 * (np.arange(200) % 2)[:, None]
    table = pl.DataFrame(np.vstack([rows, [[-9, 40], [np.nan, np.nan]]])).with_columns(id=pl.int_range(202))
    old = ct.segment(table, method="dbscan")
    assert ct.segment(table, like=old).to_frame()["previous_cluster"][-2:].to_list() == [-1, None]
