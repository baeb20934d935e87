"""Columns of vectors. The oracle is `kmeans` on the same numbers as an array."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import centroidal as ct
from centroidal.workflows.table import resources

N, WIDTH = 600, 12
GROUPS = np.repeat([0, 1, 2], [300, 200, 100])
X = (6 * np.eye(3, WIDTH)[GROUPS] + np.random.default_rng(0).normal(size=(N, WIDTH)) / 2).astype(np.float32)
SUBJECTS = ["refund of an invoice", "parcel with the courier", "password for the login"]


def table(vectors=X):
    """The price forms two clear groups of its own, across those of the vectors."""
    price = np.arange(N) % 2 * 50 + np.random.default_rng(1).random(N)
    return pl.DataFrame({"price": price, "embedding": vectors})


def with_cells(cells):
    lists = X.tolist()
    for row, cell in cells.items():
        lists[row] = cell
    return table(pl.Series(lists, dtype=pl.List(pl.Float32)))


def saved(frame, path):
    frame.write_parquet(path) if path.suffix == ".parquet" else frame.write_ndjson(path)
    return path


FORMS = {
    "array": lambda _: table(),
    "list": lambda _: with_cells({}),
    "arrow": lambda _: table().to_arrow(),
    "pandas arrays": lambda _: table().to_pandas(),
    "pandas lists": lambda _: pd.DataFrame({"price": table()["price"].to_numpy(), "embedding": X.tolist()}),
    "pandas on arrow": lambda _: with_cells({}).to_arrow().to_pandas(types_mapper=pd.ArrowDtype),
    "parquet": lambda folder: saved(with_cells({}), folder / "rows.parquet"),
    "json lines": lambda folder: saved(table(), folder / "rows.jsonl"),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_vectors_decide_and_other_columns_describe(form, tmp_path):
    found, expected = ct.segment(source := FORMS[form](tmp_path), 3), ct.kmeans(X, 3)
    assert np.array_equal(found.labels, GROUPS)
    np.testing.assert_allclose(found.centers["embedding"].to_list(), expected.centers, atol=1e-5)
    uses = {one["column"]: (one["role"], one["use"]) for one in found.summary["preparation"]}
    assert uses == {"price": ("number", "describes"), "embedding": ("vector", "forms")}
    found.save(tmp_path / "model.json")
    assert np.array_equal(ct.load(tmp_path / "model.json").predict(source), GROUPS)


@pytest.mark.parametrize("memory", [None, "1MB"])
@pytest.mark.parametrize("name", ["rows.parquet", "rows.jsonl"])
def test_a_few_bad_vectors_are_left_unlabelled(name, memory, tmp_path, monkeypatch):
    monkeypatch.setattr(resources, "_CHUNK_BYTES", (2000, 2000))
    monkeypatch.setattr(resources, "_USABLE", 0.001)
    bad = {0: None, 5: [], 310: [1.0, 2.0], 400: [np.nan] * WIDTH, 401: [None, *X[0, 1:]], 599: [np.inf] * WIDTH}
    found = ct.segment(path := saved(with_cells(bad), tmp_path / name), 3, memory=memory)
    expected = np.where(np.isin(np.arange(N), list(bad)), -1, GROUPS)
    assert np.array_equal(found.labels, expected)
    for warnings in (found.summary["warnings"], found.assign(path).summary["warnings"]):
        assert any("another length than 12: took 1 cell as missing, starting in row 311" in one for one in warnings)
        assert any("took 3 cells as missing, starting in row 401" in one for one in warnings)
    assert np.array_equal(found.assign(path).labels, expected)


def test_vectors_of_two_models_are_refused():
    mixed = pl.DataFrame({"price": np.arange(100.0) ** 2, "embedding": [[0.5] * 64] * 60 + [[0.5] * 48] * 40})
    with pytest.raises(ct.InputError, match="vectors of 64 numbers, but row 61 has 48"):
        ct.segment(mixed, 2)
    with pytest.raises(ct.InputError, match="vectors of 12 numbers, but row 1 has 11"):
        ct.segment(table(), 3).predict(table(X[:, 1:]).head(1))


def test_of_several_vector_columns_the_user_chooses():
    both = table().with_columns(image=pl.Series(X[::-1].copy()))
    with pytest.raises(ct.InputError, match="Several columns hold vectors: 'embedding'"):
        ct.segment(both, 3)
    assert np.array_equal(ct.segment(both, 3, ignore="image").labels, GROUPS)
    joined = ct.segment(both, 4, columns=["embedding", "image"])
    assert joined.summary["inertia"] == pytest.approx(ct.kmeans(np.hstack([X, X[::-1]]), 4).inertia, rel=1e-5)


def test_a_missing_vector_beside_another_forming_column_is_the_mean():
    found = ct.segment(with_cells({0: None}), 1, columns=["price", "embedding"])
    np.testing.assert_allclose(found.centers["embedding"][0], X[1:].mean(axis=0), atol=1e-5)
    assert found.labels[0] == 0


@pytest.mark.parametrize(
    "cells",
    [[[1, 2], [3, 4]], [[1.5], [2.5, 1.0], [1.0, 2.0, 3.0]], [["a", "b"], ["c", "d"]], ["[0.5, 1.5]", "[1.5, 2.5]"]],
)
def test_codes_baskets_tags_and_intervals_are_no_vectors(cells):
    found = ct.segment(table(pl.Series(cells * (N // len(cells)))), 2)
    assert found.summary["columns"]["embedding"] != "vector"
    assert np.array_equal(found.labels[:2], [0, 1])


def test_small_whole_numbers_and_cosine():
    lengths = np.random.default_rng(2).integers(1, 15, (N, 1))
    rows = (X * lengths).round().astype(np.int8)
    frame = pa.table({"embedding": pa.FixedSizeListArray.from_arrays(rows.ravel(), WIDTH)})
    assert np.array_equal(ct.segment(frame, 3, metric="cosine").labels, GROUPS)
    with pytest.raises(ct.InputError, match="does not apply to vectors"):
        ct.segment(frame, 3, method="medoids", metric="gower")


def test_text_names_the_clusters_and_is_quoted_only_on_request(tmp_path):
    words = ["".join(own) for own in np.random.default_rng(3).choice(list("bcdfghklmn"), (N, 9))]
    moods = np.random.default_rng(4).choice(["red", "green", "blue", "grey", "pink", "teal", "navy", "gold"], (N, 5))
    texts = [f"{SUBJECTS[at]} <i> {' '.join(own)} {word}" for at, own, word in zip(GROUPS, moods, words, strict=True)]
    frame = table().with_columns(body=pl.Series(texts), ticket_id=pl.Series([f"T-{at:05}" for at in range(N)]))

    def shared(**options):
        found = ct.segment(frame, 3, **options)
        found.report(tmp_path / "report.html")
        found.save(tmp_path / "model.json")
        kept = json.dumps(found.summary) + (tmp_path / "model.json").read_text()
        assert not any(word in kept for word in words)
        return found, (tmp_path / "report.html").read_text("utf-8")

    found, page = shared()
    names = [set(name.split(", ")[:2]) for name in found.profiles["name"]]
    assert names == [{"refund", "invoice"}, {"parcel", "courier"}, {"password", "login"}]
    assert not any(word in page for word in words)
    found, page = shared(label="ticket_id")
    most_typical = np.square(X[:300] - found.prepared_centers[0]).sum(axis=1).argmin()
    assert words[most_typical] in page
    assert "&lt;i&gt;" in page


@pytest.mark.parametrize(("apart", "natural", "metric"), [(0, 1, "euclidean"), (1, 3, "euclidean"), (1, 3, "cosine")])
def test_a_given_k_is_judged_alike_during_the_search_for_groups_and_after_it(apart, natural, metric):
    rng = np.random.default_rng(0)
    vectors = (apart * rng.normal(size=(3, 160))[GROUPS] + rng.normal(size=(N, 160))).astype(np.float32)
    after, during = (ct.segment(table(vectors), 6, metric=metric, n_threads=n).summary for n in (1, 2))
    assert during == after
    assert during["choice"]["k"] == natural
