import json
import pickle
from base64 import b64decode
from pathlib import Path

import numpy as np
import oracles
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import centroidal as ct
from centroidal.estimators.storage import VERSION, decode_array, encode_array, read_model, write_model

ROWS = oracles.blobs(200, 3, 4)
VERSION_1 = Path(__file__).with_name("kmeans-version-1.json")  # Never regenerate it: users hold files like it.


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def test_a_version_1_file_opens_whole():
    model = ct.load(VERSION_1)
    np.testing.assert_array_equal(model.cluster_centers_, np.array([[1.5, 1], [4.5, 4]], np.float32), strict=True)
    assert model.feature_names_in_.tolist() == ["x", "y"]
    assert (model.inertia_, model.n_iter_, model.converged_, model.stop_reason_) == (9.5, 2, True, "labels")
    assert (model.sizes_.tolist(), model.history_.tolist()) == ([4, 2], [9.5, 9.5])
    assert (model.n_clusters, model.max_iter, model.init.tolist()) == (2, 50, [[1, 1], [5, 5]])
    assert model.predict(pd.DataFrame({"x": [0, 9], "y": [0, 9]})).tolist() == [0, 1]


@pytest.mark.parametrize(
    "make",
    [
        lambda: ct.KMeans(4).fit(ROWS.astype(np.float32)),
        lambda: ct.KMeans(np.int64(4), tol=np.float32(0.5), init=ROWS[:4]).fit(ROWS, sample_weight=ROWS[:, 0] ** 2),
        lambda: ct.KMeans(4, random_state=2**100).fit(pd.DataFrame(ROWS, columns=["a", "é", "c"])),
        lambda: ct.KMeans.from_centers(ROWS[:4]),
    ],
    ids=["float32", "weighted", "named", "from centers"],
)
def test_everything_but_the_labels_comes_back(path, make):
    model = make()
    model.save(path)
    loaded = ct.load(path)
    assert vars(loaded).keys() == vars(model).keys() - {"labels_"}
    for name, value in vars(loaded).items():
        np.testing.assert_array_equal(value, getattr(model, name), err_msg=name, strict=name.endswith("_"))


def test_code_and_generators_open_as_defaults(path):
    model = ct.KMeans(4, init=lambda X, k, random_state: X[:k], random_state=np.random.default_rng(0)).fit(ROWS)
    model.save(path)
    loaded = ct.load(path)
    assert loaded.get_params() == ct.KMeans(4).get_params()
    np.testing.assert_array_equal(loaded.predict(ROWS), model.labels_)


def test_an_unfitted_model_is_not_saved(path):
    with pytest.raises(NotFittedError):
        ct.KMeans().save(path)
    assert not path.exists()


@pytest.mark.parametrize(
    "array",
    [
        np.array([[0.1, -0.0, 5e-324], [np.nan, np.inf, -np.inf]]).T,
        np.array([0.1, 1e-45, 3.4e38, np.nan], np.float32),
        np.array([2**63 - 1, -1]),
        np.array([True, False]),
        np.empty((0, 3)),
        np.resize([0.1, -0.0, 5e-324, np.nan, -np.inf], (101, 100)).T,
        np.arange(20_000, dtype=np.int32),
        np.arange(20_000) % 3 == 0,
    ],
)
def test_arrays_keep_every_bit(array):
    decoded = decode_array(json.loads(json.dumps(encode_array(array), allow_nan=False)))
    assert (decoded.dtype, decoded.shape, decoded.tobytes()) == (array.dtype, array.shape, array.tobytes())


@pytest.fixture
def large(path):
    model = ct.KMeans.from_centers(oracles.blobs(200, 64, 4).astype(np.float32))
    model.save(path)
    return model


def test_large_centres_are_packed_once(path, large):
    assert path.stat().st_size < 1.4 * large.cluster_centers_.nbytes
    packed = json.loads(path.read_text())["body"]["fitted"]["cluster_centers_"]
    assert b64decode(packed["base64"]) == large.cluster_centers_.astype("<f4").tobytes()
    loaded = ct.load(path)
    loaded.cluster_centers_[0] = 0
    np.testing.assert_array_equal(loaded.init, large.init, strict=True)
    np.testing.assert_array_equal(loaded.cluster_centers_[1:], large.cluster_centers_[1:], strict=True)


@pytest.mark.usefixtures("large")
def test_damage_to_packed_centres_is_noticed(path):
    whole, (kind, body) = path.read_bytes(), read_model(path)
    for middle in (b"", b"AAAA" * 3, b"\xff", b"\\ud800"):
        path.write_bytes(whole[:30_000] + middle + whole[30_012:])
        with pytest.raises(ct.InputError, match=r"model\.json is damaged"):
            ct.load(path)
    packed = body["fitted"]["cluster_centers_"]
    for text in (packed["base64"][16:], packed["base64"][4:], "*" + packed["base64"], 5):
        write_model(path, kind, body | {"fitted": {"cluster_centers_": packed | {"base64": text}}})
        with pytest.raises(ct.InputError, match=r"model\.json is damaged"):
            ct.load(path)


def test_the_layout_of_the_json_does_not_matter(path):
    path.write_text(json.dumps(json.loads(VERSION_1.read_text()), indent=3, sort_keys=True))
    assert ct.load(path).inertia_ == 9.5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": VERSION + 1, "body": None}, "newer .* Upgrade"),
        ({"version": "1"}, "damaged"),
        ({"format": "other"}, "not a Centroidal model"),
        ({"kind": "os.path"}, "unknown kind"),
        ({"kind": "segmentation"}, "damaged"),
        ({"kind": []}, "damaged"),
        ({"body": []}, "damaged"),
        ({"sha256": None}, "checksum"),
    ],
)
def test_a_wrong_header_is_explained(path, change, message):
    path.write_text(json.dumps(json.loads(VERSION_1.read_text()) | change))
    with pytest.raises(ct.InputError, match=f"model.json.*{message}"):
        ct.load(path)


def test_any_cut_or_changed_byte_is_noticed(path):
    whole = VERSION_1.read_bytes().strip()
    for place, byte in enumerate(whole):
        for damaged in (whole[:place], whole[:place] + bytes([byte ^ 1]) + whole[place + 1 :]):
            path.write_bytes(damaged)
            with pytest.raises(ct.InputError, match=r"model\.json"):
                ct.load(path)


@pytest.mark.parametrize("content", [b"[]", b"a,b\n1,2\n", b"[" * 100_000, pickle.dumps({"k": 3})], ids=range(4))
def test_another_kind_of_file_is_refused(path, content):
    path.write_bytes(content)
    with pytest.raises(ct.InputError, match="not a Centroidal model"):
        ct.load(path)


def test_a_missing_file_is_named(path):
    with pytest.raises(ct.InputError, match=r"Cannot read .*model\.json"):
        ct.load(path)


@pytest.mark.parametrize(
    "change",
    [
        {"fitted": {}},
        {"fitted": {"cluster_centers_": encode_array(np.array([[np.nan, 1]]))}},
        {"fitted": {"cluster_centers_": {"dtype": "float64", "shape": [2, 2], "values": [1]}}},
        {"fitted": {"cluster_centers_": {"dtype": "object", "shape": [1, 2], "values": [1, 2]}}},
        {"feature_names": ["x"]},
        {"parameters": {"predict": 1}},
        {"parameters": None},
    ],
)
def test_a_body_that_is_no_model_is_refused_despite_its_checksum(path, change):
    kind, body = read_model(VERSION_1)
    write_model(path, kind, body | change)
    with pytest.raises(ct.InputError, match=r"model\.json is damaged"):
        ct.load(path)


@pytest.mark.parametrize("options", [{"metric": "cosine"}, {"missing": "ignore"}], ids=str)
def test_the_metric_and_the_rule_for_gaps_are_kept(path, options):
    X = np.random.default_rng(0).random((50, 3))
    X[::5, 1] = np.nan if "missing" in options else 0
    model = ct.KMeans(3, effort="quick", **options).fit(X)
    model.save(path)
    np.testing.assert_array_equal(ct.load(path).transform(X), model.transform(X))
