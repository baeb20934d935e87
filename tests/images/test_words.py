import pickle

import numpy as np
import pytest
from PIL import Image
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import centroidal as ct
from centroidal.errors import InputError
from centroidal.images import VisualWords


def stripes(count):
    """Pictures of many sizes and phases. Even ones have upright stripes, and odd ones flat stripes."""
    rng = np.random.default_rng(0)
    grids = [np.mgrid[: rng.integers(12, 30), : rng.integers(12, 30)][at % 2] for at in range(count)]
    return [(128 + 80 * np.sin(g + rng.uniform(0, 7)) + rng.normal(0, 5, g.shape)).astype(np.uint8) for g in grids]


def test_histograms_equal_a_count_by_brute_force():
    rng = np.random.default_rng(0)
    sets = [(rng.normal(size=(n, 4)), rng.uniform(size=(n, 2))) for n in (30, 0, 50)]
    model = VisualWords(5, input="descriptors", grids=(1, 2), norm="none").fit(sets)
    expected = np.zeros((3, 5, 5))
    for at, (rows, positions) in enumerate(sets):
        for row, (x, y) in zip(rows, positions, strict=True):
            expected[at, [0, 1 + 2 * (y >= 0.5) + (x >= 0.5)], np.square(model.words_ - row).sum(axis=1).argmin()] += 1
    assert np.array_equal(model.transform(sets), expected.reshape(3, 25))
    shares = expected.reshape(3, 25) / [[60], [1], [100]]
    assert np.allclose(model.set_params(norm="l1").transform(sets), shares)
    assert np.allclose(model.set_params(norm="hellinger").transform(sets), np.sqrt(shares))
    assert len(model.get_feature_names_out()) == 25


def test_it_is_tuned_in_a_pipeline_on_pictures_of_many_sizes():
    pipeline = make_pipeline(VisualWords(8), RidgeClassifier())
    search = GridSearchCV(pipeline, {"visualwords__grids": [(1,), (1, 2)]}, cv=2).fit(stripes(24), [0, 1] * 12)
    assert search.best_score_ == 1


def test_only_a_grid_sees_where_things_are():
    pictures = np.zeros((2, 40, 40), np.uint8)
    pictures[0, 8:12, 8:12] = pictures[1, 8:12, 28:32] = 255
    whole, *quarters = np.split(VisualWords(4, grids=(1, 2)).fit_transform(pictures), 5, axis=1)
    assert np.array_equal(whole[0], whole[1])
    assert np.array_equal(quarters[0][0], quarters[1][1])
    assert not np.array_equal(quarters[0][0], quarters[0][1])


def test_a_picture_gives_one_histogram_in_any_form_and_company(tmp_path):
    pictures = stripes(6)
    model, grey = VisualWords(8).fit(pictures), pictures[0]
    Image.fromarray(grey).save(tmp_path / "a.png")
    forms = [grey, grey, grey / 255, Image.fromarray(grey), tmp_path / "a.png", np.dstack([grey] * 3)]
    assert np.allclose(model.transform(forms), model.transform(pictures)[0])
    extremes = [np.zeros((1, 1), np.uint8), np.zeros((2, 900, 4), np.uint8)]
    assert np.allclose(np.square(model.transform(extremes)).sum(axis=1), 1)


def test_a_saved_or_pickled_model_transforms_the_same(tmp_path):
    pictures = stripes(6)
    model = VisualWords(8, grids=(1, 3), stride=2).fit(pictures)
    model.save(tmp_path / "words.json")
    for copy in (ct.load(tmp_path / "words.json"), pickle.loads(pickle.dumps(model))):
        assert copy.get_params() == model.get_params()
        assert np.array_equal(copy.transform(pictures), model.transform(pictures))


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (np.zeros((5, 784)), {}, "Reshape"),
        ("photos", {}, "list or an array"),
        ([], {}, "one or more"),
        ([np.eye(5)], {}, "Lower n_words"),
        (stripes(2), {"grids": 2}, "grids"),
        ([np.eye(5), np.eye(6)], {"input": "descriptors"}, "5 to 6 columns"),
        ([np.eye(5)], {"input": "descriptors", "grids": (2,)}, r"X\[0\] as a tuple"),
        ([np.eye(5), np.eye(5) * np.nan], {"input": "descriptors"}, r"X\[1\]"),
    ],
)
def test_bad_input_names_its_cause(X, options, message):
    with pytest.raises(InputError, match=message):
        VisualWords(4, **options).fit(X)
