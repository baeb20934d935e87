import numpy as np
import pytest
from matplotlib.colors import to_rgba_array
from scipy.spatial.distance import pdist, squareform

from centroidal.plot import palette

# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
VISION = {
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}
RGB_TO_RELATIVE_XYZ = np.array([[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]])


@pytest.mark.parametrize("vision", VISION)
def test_colours_differ_for_colour_blind_readers(vision):
    seen = (to_rgba_array(palette.COLORS)[:, :3] ** 2.2 @ np.transpose(VISION[vision])).clip(0, 1)
    x, y, z = np.cbrt(RGB_TO_RELATIVE_XYZ @ seen.T)
    assert pdist(np.column_stack([116 * y, 500 * (x - y), 200 * (y - z)])).min() > 10  # CIELAB distance


def test_a_cluster_keeps_its_colour_without_the_others():
    assert palette.colors(np.array([1, 3])) == palette.colors(range(4))[1::2]
    assert len(set(palette.colors([0, len(palette.COLORS)]))) == 2


@pytest.mark.parametrize("k", [9, 10, 12])
def test_every_segment_with_a_card_has_its_own_colour(k):
    assert len(set(palette.colors(range(k)))) == k


def test_neighbours_on_a_map_differ():
    grid = np.random.default_rng(0).permutation(np.argwhere(np.ones((10, 10))))
    colors = np.array(palette.map_colors(grid))
    first, second = np.nonzero(squareform(pdist(grid)) == 1)
    assert (colors[first] != colors[second]).all()
