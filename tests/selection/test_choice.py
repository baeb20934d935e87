import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

import centroidal as ct
from centroidal.selection.clouds import simulate_cloud


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def groups(rng, sizes, d=2, gap=8):
    """Unit Gaussians on a square grid."""
    side = int(np.ceil(np.sqrt(len(sizes))))
    centers = np.zeros((len(sizes), d))
    centers[:, :2] = gap * np.column_stack(np.divmod(np.arange(len(sizes)), side))
    return np.repeat(centers, sizes, axis=0) + rng.normal(size=(sum(sizes), d))


@pytest.mark.parametrize(
    ("sizes", "d"),
    [([80, 80], 2), ([60, 200, 900], 50), ([100] * 4, 300), ([300, 300, 12], 3), ([40] * 49, 2), ([30] * 169, 2)],
)
def test_finds_the_number_of_groups(rng, sizes, d):
    choice = ct.choose_k(groups(rng, sizes, d, gap=10))
    assert choice.k == len(choice.centers) == len(sizes)
    assert choice.k not in choice.runners_up
    assert (np.diff(choice.table["inertia"]) <= 0).all()


CLOUDS = {
    "round": lambda rng: rng.normal(size=(800, 2)),
    "long": lambda rng: rng.normal(size=(800, 2)) * [10, 1],
    "uniform": lambda rng: rng.random((2000, 4)),
    "skewed": lambda rng: rng.lognormal(size=(600, 3)),
    "wide": lambda rng: rng.normal(size=(150, 40)),
    "one column": lambda rng: rng.normal(size=(500, 1)),
    "ratings": lambda rng: rng.integers(1, 6, size=(5000, 2)),
    "logarithms of counts": lambda rng: np.log1p(rng.poisson(2, size=(3000, 2))),
    "copied rows": lambda rng: rng.normal(size=(300, 2)).repeat(rng.integers(1, 100, 300), axis=0),
    "skewed and correlated": lambda rng: np.exp(0.6 * rng.normal(size=(400, 5)) + 0.6 * rng.normal(size=(400, 1))),
    "an indicator": lambda rng: np.column_stack([rng.normal(size=(900, 2)), 9 * rng.integers(2, size=900)]),
}


@pytest.mark.parametrize("name", CLOUDS)
def test_one_cloud_is_one_group(rng, name):
    choice = ct.choose_k(CLOUDS[name](rng))
    assert (choice.k, choice.runners_up) == (1, ())
    assert (choice.grade, choice.levels) == ("cloud", ())
    assert "no evidence" in choice.reason
    assert 2 <= choice.elbow == len(choice.centers) <= 9


def test_rounding_does_not_hide_groups(rng):
    assert ct.choose_k(np.round(groups(rng, [400] * 3))).k == 3


def test_a_split_by_an_indicator_gets_no_credit_for_valleys_in_other_columns(rng):
    X = np.column_stack([groups(rng, [300, 300]), 50 * rng.integers(2, size=600)])
    assert ct.choose_k(X, [2]).k == 1


def one_hot(levels):
    return np.concatenate([0.7 * np.eye(3)[column] for column in levels.T], axis=1)


@pytest.mark.parametrize("indicators", [(), np.arange(18).reshape(6, 3).tolist()])
def test_indicators_alone(rng, indicators):
    noise = rng.integers(3, size=(900, 6))
    assert ct.choose_k(one_hot(noise), indicators=indicators).k == 1
    planted = np.where(rng.random((900, 6)) < 0.8, np.arange(900)[:, None] % 3, noise)
    assert ct.choose_k(one_hot(planted), indicators=indicators).k == 3


def test_far_outliers_are_not_groups(rng):
    far = [[900, 0], [900, 0], [0, -400], [1e6, 1e6]]
    choice = ct.choose_k(np.concatenate([far, groups(rng, [60, 200, 500])]))
    assert (choice.k, choice.outliers.tolist()) == (3, [0, 1, 2, 3])
    assert np.abs(choice.centers).max() < 9


def test_a_sample_keeps_a_small_far_group_and_says_what_it_is(rng):
    X = np.concatenate([groups(rng, [30_000, 30_000]), 500 + rng.normal(size=(20, 2))])
    choice = ct.choose_k(X, range(1, 7))
    assert choice.k == 3
    assert f"sample of {choice.sample_rows:,} rows" in choice.notes[0]
    assert choice.table["inertia"][2] == pytest.approx(2 * len(X), rel=0.03)


def test_the_table_against_the_textbook(rng):
    X = groups(rng, [50, 100, 150])
    table, (n, d) = ct.choose_k(X, [3, 1, 2]).table, X.shape
    fits = [KMeans(k, n_init=10, random_state=0).fit(X) for k in (1, 2, 3)]
    assert table["inertia"].to_list() == pytest.approx([fit.inertia_ for fit in fits])
    assert table["silhouette"].to_list() == pytest.approx([None, *(silhouette_score(X, f.labels_) for f in fits[1:])])

    def bic(fit):
        sizes, k = np.bincount(fit.labels_), fit.n_clusters
        return sizes @ np.log(sizes / n) - n * d / 2 * np.log(fit.inertia_ / (n - k)) - k * (d + 1) / 2 * np.log(n)

    assert table["bic"].to_list() == pytest.approx([bic(fit) - bic(fits[0]) for fit in fits], abs=1e-2)


def test_gap_against_its_closed_form_on_a_line(rng):
    X = 1000 * rng.normal(size=(2000, 1))
    table = ct.choose_k(X, range(1, 4)).table
    uniform = len(X) * (np.ptp(X) / table["k"].to_numpy()) ** 2 / 12
    assert table["gap"].to_numpy() == pytest.approx(np.log(uniform / table["inertia"].to_numpy()), abs=0.05)


def test_the_elbow_of_clear_groups_is_their_number(rng):
    choice = ct.choose_k(groups(rng, [100] * 4, gap=12))
    assert choice.table.filter("elbow")["k"].to_list() == [choice.elbow] == [4]


@pytest.mark.parametrize("n", [500, 20_000])
def test_order_and_threads_change_nothing(rng, n):
    X = rng.random((n, 3))
    assert ct.choose_k(X, range(1, 8), n_threads=1).table.equals(ct.choose_k(X[::-1], range(1, 8), n_threads=2).table)


def test_whole_weights_are_repeated_rows_and_the_scale_of_others_is_nothing(rng):
    X = groups(rng, [100] * 3)
    counts = np.append(rng.integers(1, 4, 200), np.zeros(100, int))
    weighted = ct.choose_k(X, sample_weight=counts)
    assert weighted.k == 2
    assert weighted.table.equals(ct.choose_k(X.repeat(counts, axis=0)).table)
    assert ct.choose_k(X, sample_weight=rng.uniform(1, 2, 300) * 1e-9).k == 3


@settings(max_examples=40)
@given(arrays(float, st.tuples(st.integers(1, 40), st.integers(1, 3)), elements=st.sampled_from([0, 1, 2, 2.5, 1e9])))
def test_any_small_input_gets_an_answer(X):
    choice = ct.choose_k(X)
    assert {choice.k, choice.elbow} <= set(choice.table["k"]) <= set(range(1, len(np.unique(X, axis=0)) + 1))
    assert (np.diff(choice.table["inertia"]) <= 0).all()
    assert np.isfinite(choice.table.fill_null(0).to_numpy()).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "manhattan"}, "cosine"),
        ({"ks": 5}, "such as range"),
        ({"ks": []}, "empty"),
        ({"ks": [0]}, "at least 1"),
        ({"ks": range(1, 10**12)}, "limit"),
        ({"ks": [7]}, "4 distinct rows"),
        ({"indicators": [4]}, "from 0 to 3"),
        ({"indicators": [[0, 1], 1]}, "each column once"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ct.InputError, match=message):
        ct.choose_k(np.eye(4), **options)


def test_unequal_groups_that_partly_overlap_in_many_columns_are_found():
    rng = np.random.default_rng(1)
    groups = rng.choice(12, size=4000, p=rng.dirichlet(np.full(12, 3.0)))
    X = rng.normal(size=(12, 16))[groups] + rng.normal(size=(4000, 16)) * rng.uniform(0.6, 1.4, 12)[groups, None]
    choice = ct.choose_k(X, range(2, 16))
    assert 10 <= choice.k == choice.groups <= 12
    assert choice.grade == "overlapping"


def test_a_small_group_beside_a_large_cloud_is_not_denied():
    rng = np.random.default_rng(0)
    X = np.concatenate([rng.normal(size=(6000, 2)) * [10, 1], rng.normal(size=(300, 2)) * 0.5 + [0, 14]])
    choice = ct.choose_k(X)
    assert choice.k > 2
    assert json.loads(json.dumps(choice.summary()))["apart"] == 1
    assert "1 is a separate group" in choice.reason
    assert np.linalg.norm(choice.centers - [0, 14], axis=1).min() < 0.2
    assert ct.choose_k(X[:6000]).apart == 0


@pytest.mark.parametrize("seed", range(3))
def test_halves_of_long_groups_do_not_pass_for_groups(seed):
    rng = np.random.default_rng(seed)
    X = np.c_[np.repeat([0, 1, 2], 300)[:, None] + rng.normal(size=(900, 2)) * [0.1, 0.27], rng.random(900)]
    assert ct.choose_k((X - X.mean(axis=0)) / X.std(axis=0)).apart <= 3


def test_a_simulated_cloud_keeps_the_values_and_correlations_but_not_the_groups(rng):
    X = np.repeat([[0, 0, 0], [6, 6, 0], [6, 0, 6], [0, 6, 6]], 100, axis=0) + rng.normal(size=(400, 3))
    X = np.column_stack([X, np.exp(X[:, 0] / 3 + rng.normal(size=400) / 3)])
    cloud = simulate_cloud(X, rng)
    assert np.sort(cloud, axis=0) == pytest.approx(np.sort(X, axis=0))
    assert np.corrcoef(cloud.T) == pytest.approx(np.corrcoef(X.T), abs=0.08)
    assert len(np.unique(cloud[:, :3] > 3, axis=0)) == 8


@pytest.mark.parametrize("seed", range(3))
def test_groups_that_overlap_too_much_for_valleys_are_found_with_any_seed(seed):
    rng = np.random.default_rng(1)
    X = np.linalg.qr(rng.normal(size=(10, 3)))[0].T.repeat(70, axis=0) * 2.6 + rng.normal(size=(210, 10))
    choice = ct.choose_k(X, random_state=seed)
    assert (choice.k, choice.grade, choice.parted) == (3, "overlapping", 0)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("d", [2, 3])
def test_the_hollow_of_an_evenly_covered_sphere_is_no_valley(d, seed):
    X = np.random.default_rng(seed).normal(size=(900, d))
    X = 2 * X / np.linalg.norm(X, axis=1, keepdims=True) + 5
    assert ct.choose_k(X, range(1, 9), spheres=[range(d)]).k == 1


@pytest.mark.parametrize("spheres", [[[0]], [[0, 1, 2, 3]], [[0, 9]], 3])
def test_a_sphere_has_two_or_three_of_the_columns(rng, spheres):
    with pytest.raises(ct.InputError, match="spheres must list"):
        ct.choose_k(rng.normal(size=(40, 4)), spheres=spheres)


def test_a_big_middle_group_and_four_corners_are_five(rng):
    places = np.repeat([[0, 0], [5, 5], [5, -5], [-4, -4], [-4, 4]], [80, 40, 36, 22, 22], axis=0)
    X = places + rng.normal(size=places.shape)
    assert {ct.choose_k(X, random_state=seed).k for seed in range(3)} == {5}


def test_few_rows_are_not_called_a_cloud(rng):
    assert ct.choose_k(rng.normal(size=(25, 2))).grade == "too_few"
    assert ct.choose_k(groups(rng, [12, 13], gap=30)).grade == "separate"


def test_nested_groups_have_two_levels(rng):
    X = np.concatenate([groups(rng, [60] * 2), groups(rng, [60] * 3) + np.array([70, 0])])
    choice = ct.choose_k(X)
    coarse, fine = choice.levels
    assert (coarse.k, fine.k, choice.k, coarse.parents) == (2, 5, 5, None)
    assert sorted(coarse.shares) == pytest.approx([0.4, 0.6])
    assert coarse.centers[list(fine.parents), 0] == pytest.approx(fine.centers[:, 0], abs=8)
    assert ct.choose_k(groups(rng, [60] * 4)).levels == ()


def test_a_coin_does_not_double_the_groups(rng):
    X = np.repeat([[0, 0, 0], [3.6, 0, 2], [0, 3.6, 2], [3, 3, -2]], 90, axis=0) + rng.normal(size=(360, 3)) * 0.8
    assert ct.choose_k(np.column_stack([X, 2.5 * rng.integers(2, size=360)])).k == 4


def test_a_few_exact_patterns_of_categories_are_groups():
    choice = ct.choose_k(one_hot(np.arange(300)[:, None].repeat(4, axis=1) % 3))
    assert (choice.k, choice.grade) == (3, "separate")


def test_cosine_ignores_lengths_and_rows_of_zeros(rng):
    X = (rng.normal(size=(5, 200)).repeat(80, axis=0) + rng.normal(size=(400, 200))) * rng.lognormal(0, 2, (400, 1))
    choice = ct.choose_k(np.vstack([X, np.zeros((40, 200))]), metric="cosine")
    assert (choice.k, choice.grade) == (5, "separate")
    assert np.linalg.norm(choice.centers, axis=1) == pytest.approx(1)


@pytest.mark.parametrize("n_topics", [1, 4])
def test_sparse_rows(rng, n_topics):
    topics = np.arange(600) % n_topics
    words = np.hstack([rng.integers(3000, size=(600, 15)), rng.integers(60, size=(600, 15)) + 60 * topics[:, None]])
    X = sparse.csr_array((np.ones(words.size), (np.arange(600).repeat(30), words.ravel())), (600, 3000))
    choice = ct.choose_k(X, metric="cosine")
    assert choice.k == n_topics
    if n_topics > 1:
        assert ct.metrics.adjusted_rand_index(topics, (X @ choice.centers.T).argmax(axis=1)) == 1


def test_narrow_sparse_rows_equal_their_dense_copy(rng):
    X = groups(rng, [70] * 3).clip(min=0)
    assert ct.choose_k(sparse.csr_array(X)).summary() == ct.choose_k(X).summary()


@pytest.mark.parametrize(("n", "d", "is_unit"), [(1200, 24, True), (1200, 64, True), (4000, 128, False)])
def test_a_cloud_of_many_columns_has_no_groups_also_if_its_rows_have_one_length(rng, n, d, is_unit):
    X = rng.normal(size=(n, d))
    assert ct.choose_k(X / np.linalg.norm(X, axis=1, keepdims=True) if is_unit else X).k == 1


@pytest.mark.parametrize("d", [2, 3, 4, 8])
@pytest.mark.parametrize("shift", [0, 3])
def test_directions_in_few_columns_form_groups_only_if_they_do(rng, d, shift):
    X = rng.normal(size=(1_500, d)) + shift * (np.arange(d) == 0)
    assert ct.choose_k(X, metric="cosine").k == 1
    X[:, :2] += 9 * np.array([[1, 0], [0, 1], [-1, -1]])[np.arange(1_500) % 3]
    assert ct.choose_k(X, metric="cosine").k == 3
