"""Colour spaces: where a colour lies, so that distance says how much two colours differ.

"rgb" is the file's own numbers. "oklab" is Björn Ottosson's space (2020), in which equal distances look about equally
different.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_RGB_TO_CONES = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]
)
_CONES_TO_OKLAB = np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)
_LEVELS = np.arange(256) / 255
_LIGHT = np.where(_LEVELS <= 0.04045, _LEVELS / 12.92, ((_LEVELS + 0.055) / 1.055) ** 2.4).astype(np.float32)


def _mix(matrix: np.ndarray, colors: np.ndarray) -> np.ndarray:
    """`colors @ matrix.T` without BLAS, whose rounding depends on a row's place."""
    return np.stack([a * colors[..., 0] + b * colors[..., 1] + c * colors[..., 2] for a, b, c in matrix.tolist()], -1)


def to_oklab(rgb: np.ndarray) -> np.ndarray:
    return _mix(_CONES_TO_OKLAB, np.cbrt(_mix(_RGB_TO_CONES, _LIGHT[rgb])))


def _from_oklab(points: np.ndarray) -> np.ndarray:
    light = _mix(np.linalg.inv(_RGB_TO_CONES), _mix(np.linalg.inv(_CONES_TO_OKLAB), points) ** 3)
    return np.interp(light, _LIGHT, np.arange(256))


class Space(NamedTuple):
    """With alpha, a colour's place is drawn towards middle grey, and a fourth coordinate holds the alpha.

    Squared distance is then the mean of those seen over black and over white, and every clear pixel lies at zero.
    """

    forward: Callable[[np.ndarray], np.ndarray]
    backward: Callable[[np.ndarray], np.ndarray]
    grey: np.ndarray  # halfway from black, which is zero, to white

    def points(self, colors: np.ndarray) -> np.ndarray:
        """float32 rows for 8-bit RGB or RGBA rows."""
        points = self.forward(colors[:, :3])
        if colors.shape[1] == 3:
            return points
        alpha = colors[:, 3:] / np.float32(255)
        return np.hstack([alpha * (points - self.grey), alpha * np.linalg.norm(self.grey)])

    def colors(self, points: np.ndarray) -> np.ndarray:
        """The inverse of `points`, rounded."""
        if points.shape[1] == 3:
            values = self.backward(points)
        else:
            alpha = points[:, 3:] / np.linalg.norm(self.grey)
            values = np.hstack([self.backward(points[:, :3] / alpha + self.grey), 255 * alpha])
        return np.rint(values).clip(0, 255).astype(np.uint8)


SPACES = {
    "rgb": Space(lambda rgb: rgb.astype(np.float32), np.asarray, np.full(3, 127.5, np.float32)),
    "oklab": Space(to_oklab, _from_oklab, np.array([0.5, 0, 0], np.float32)),
}


def hex_code(color: np.ndarray) -> str:
    """#rrggbb, with the alpha after it unless the colour is opaque."""
    return "#" + bytes(color[:3] if color[3:].tolist() == [255] else color).hex()
