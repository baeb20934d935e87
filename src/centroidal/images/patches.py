"""Descriptors of small square patches: their pattern of light and dark, and their mean colour.

Patterns are normalised for contrast and whitened, as in Coates and Ng, "Learning feature representations with
k-means" (2012). They are not invariant to rotation or scale.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

COLOR_COLUMNS = 3

# Brightness, and how far blue and red lie from it, as in JPEG.
_YCC = np.array([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]], np.float32)
# Brightness changes with the light, and hue spans a smaller range, so hue is stretched more.
_COLOR_SCALES = np.array([1, 4, 4], np.float32) / 255
_NOISE = 8.0  # A pattern much fainter than this many levels of 255 counts as flat.
_FAINTEST_DIRECTION = 0.1  # as a share of the mean variance; whitening does not blow up fainter ones


def describe(pictures: np.ndarray, size: int, stride: int) -> tuple[np.ndarray, np.ndarray]:
    """Descriptors (pictures, patches, columns) of 8-bit pictures of one shape, and each patch's (x, y) in 0 to 1."""
    lacking = [(0, max(0, size - length)) for length in pictures.shape[1:3]]
    values = np.pad(pictures, [(0, 0), *lacking, (0, 0)][: pictures.ndim], "edge").astype(np.float32)
    planes = [values] if values.ndim == 3 else list(np.moveaxis(values @ _YCC.T, -1, 0))
    windows = [sliding_window_view(plane, (size, size), (1, 2))[:, ::stride, ::stride] for plane in planes]
    count, down, across = windows[0].shape[:3]

    descriptors = np.zeros((count, down * across, size * size + COLOR_COLUMNS), np.float32)
    pattern, color = descriptors[..., :-COLOR_COLUMNS], descriptors[..., -COLOR_COLUMNS:]
    for channel, window in enumerate(windows):
        color[..., channel] = np.einsum("nyxij->nyx", window).reshape(count, -1) / size**2
    centered = windows[0].reshape(pattern.shape) - color[..., :1]
    contrast = np.sqrt(np.einsum("npc,npc->np", centered, centered) + np.float32(_NOISE * size) ** 2)
    np.divide(centered, contrast[..., None], out=pattern)
    color *= _COLOR_SCALES

    y, x = np.mgrid[:down, :across].reshape(2, -1)
    return descriptors, np.column_stack([(x + 0.5) / across, (y + 0.5) / down])


def whitening(descriptors: np.ndarray, color_weight: float) -> np.ndarray:
    """The matrix that evens out the patterns' variance over all directions, keeps their total, and weighs colour."""
    patterns = descriptors[:, :-COLOR_COLUMNS].astype(np.float64)
    variances, directions = np.linalg.eigh(patterns.T @ patterns / len(patterns))
    matrix = np.diag(np.full(descriptors.shape[1], float(color_weight)))
    gains = np.ones(len(variances))
    if variances.sum() > 0:
        gains = (variances + _FAINTEST_DIRECTION * variances.mean()) ** -0.5
        gains *= np.sqrt(variances.sum() / (variances @ gains**2))
    matrix[:-COLOR_COLUMNS, :-COLOR_COLUMNS] = directions * gains @ directions.T
    return matrix.astype(np.float32)
