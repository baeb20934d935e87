import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from centroidal.tables.features.quantiles import Sketch, Sketches
from centroidal.tables.parsing.columns import Note, merged_notes


def merged(values, weights, n_chunks, size):
    sketches = Sketches(size)
    for places in np.array_split(np.arange(len(values)), n_chunks):
        sketches.add(Sketch.of(values[places], None if weights is None else weights[places], size))
    merged, weights = sketches.merged()
    return Sketch(merged.to_numpy(), weights)


@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("draw", ["normal", "lognormal", "standard_cauchy"])
def test_a_sketch_keeps_the_deviation_and_the_ends(draw, is_weighted, is_sorted):
    rng = np.random.default_rng(0)
    values = getattr(rng, draw)(size=400_000)
    values, weights = np.sort(values) if is_sorted else values, rng.random(len(values)) if is_weighted else None
    sketch = merged(values, weights, 40, 8192)
    assert len(sketch.values) < 40_000
    assert (sketch.values[0], sketch.values[-1]) == (values.min(), values.max())
    # The variance, which is held to the bound on the inertia.
    assert np.cov(sketch.values, aweights=sketch.weights, ddof=0) == pytest.approx(
        np.cov(values, aweights=weights, ddof=0), rel=1e-3
    )


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([0.0, 1.0, 2.5, -7.0, np.nan]), min_size=1, max_size=300), st.integers(1, 20))
def test_a_sketch_holds_only_real_values_and_all_the_weight(values, n_chunks):
    values = np.array(values)
    sketch = merged(values, None, n_chunks, 8)
    assert set(sketch.values) <= set(values)
    assert sketch.weights.sum() == np.isfinite(values).sum()


def test_the_counts_of_bad_cells_add_up():
    first, later = (Note("x", ": {cells} from row {row}.", count, row) for count, row in [(1, 7), (1200, 9000)])
    merged = merged_notes([first, Note("y", " is odd."), later, Note("y", " is odd.")])
    assert list(map(str, merged)) == ["Column 'x': 1,201 cells from row 7.", "Column 'y' is odd."]
