"""Error diffusion (Floyd and Steinberg, 1976). Pillow's looks colours up at 6 bits, and so mistakes close entries."""

import numpy as np

from centroidal.kernels.runtime.compiler import inline, kernel


@inline
def _nearest(palette: np.ndarray, red: int, green: int, blue: int) -> int:
    """The squared distance times 256, plus the entry: a plain minimum of that runs on vectors."""
    best = np.int32(1 << 30)
    for entry in range(palette.shape[1]):
        r, g, b = palette[0, entry] - red, palette[1, entry] - green, palette[2, entry] - blue
        best = min(best, np.int32((r * r + g * g + b * b) << 8 | entry))
    return int(best)


@kernel
def diffuse(frame: np.ndarray, palette: np.ndarray, entries: np.ndarray, errors: np.ndarray, out: np.ndarray) -> None:
    """Choose anew, in `out`, the entry of each opaque RGBA pixel of `frame` that is not itself in the palette.

    `palette` is int32, with a column of red, green and blue for each of `entries`. `errors` are int32 zeros of shape
    (2, width + 2, 3), for sixteenths in this row and the next.
    """
    for y in range(frame.shape[0]):
        here, below = errors[y % 2], errors[1 - y % 2]
        for x in range(frame.shape[1]):
            pixel, owed = frame[y, x], here[x + 1]
            if pixel[3] != 255:
                continue
            found = _nearest(palette, pixel[0], pixel[1], pixel[2])
            if found >> 8:
                for channel in range(3):
                    owed[channel] = min(max(pixel[channel] + (owed[channel] + 8 >> 4), 0), 255)
                found = _nearest(palette, owed[0], owed[1], owed[2]) & 255
                for channel in range(3):
                    error = owed[channel] - palette[channel, found]
                    here[x + 2, channel] += 7 * error
                    below[x, channel] += 3 * error
                    below[x + 1, channel] += 5 * error
                    below[x + 2, channel] += error
            out[y, x] = entries[found]
        here[:] = 0
