import numpy as np
import pytest

from centroidal.rows.dense import DenseRows
from centroidal.selection.borders import Borders, borders
from centroidal.selection.diagnosis import diagnose


def judged(rows, labels):
    return borders(DenseRows.checked(rows, None, 1), labels)


def test_sparse_spiral_arms_are_apart():
    arms, turns = np.repeat(np.arange(3), 60), np.tile(np.linspace(2, 8, 60), 3)
    places = turns * np.exp(1j * (turns + 2 * np.pi / 3 * arms))
    assert judged(np.column_stack([places.real, places.imag]), arms) == Borders(dict.fromkeys([0, 1, 2], True))


@pytest.mark.parametrize("columns", [2, 20])
def test_a_belt_of_noise_is_no_gap(columns):
    rows = np.random.default_rng(0).uniform(-1, 1, (1000, columns))
    assert judged(rows, np.where(np.abs(rows[:, 0]) < 0.2, -1, rows[:, 0] > 0)) == Borders({0: False, 1: False})


def test_one_measured_column_is_not_judged():
    rows = np.column_stack([np.arange(100.0), np.arange(100) % 2])
    assert judged(rows, np.arange(100) % 2) is None


def test_stripes_of_small_counts_are_no_groups():
    rng = np.random.default_rng(0)
    counts = np.ceil(rng.lognormal(0.8, 0.9, 1500))
    rows = np.column_stack([2 * np.log(counts), rng.normal(size=1500)])
    assert judged(rows, (counts > 1).astype(int)) == Borders({0: False, 1: False})
    assert diagnose(rows, np.zeros(1500, int)) is None
