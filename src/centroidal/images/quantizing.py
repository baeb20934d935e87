"""Colour quantization: k-means on a picture's distinct colours, as in Celebi (2011)."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from centroidal import progress
from centroidal.arguments import entry_count, one_of
from centroidal.errors import InputError
from centroidal.files import StrPath, atomic_write
from centroidal.images.palettes import OPAQUE, choose_palette, vivid_weights
from centroidal.images.reading import is_path, open_picture
from centroidal.images.spaces import SPACES, hex_code
from centroidal.kernels.methods.dithering import diffuse
from centroidal.kernels.runtime.compiler import read_only

_LONGEST_GIF_SIDE = 65_535
_EFFORTS = ("auto", "plain", "quick", "thorough")
_PACKED = np.dtype("<u4")  # RGBA in one word, with alpha at the top
_FIRST_OPAQUE = OPAQUE << 24
_SLAB = 1 << 18


def format_of(path: StrPath) -> str:
    form = Path(path).suffix[1:].upper()
    if form not in ("PNG", "GIF"):
        raise InputError(f"{path} must end in .png or .gif, the formats that hold a palette.")
    return form


def palette_image(indices: np.ndarray, palette: np.ndarray) -> Image.Image:
    """A Pillow image of mode P, from 8-bit indices and RGBA entries."""
    image = Image.fromarray(indices)
    image.putpalette(palette[:, :3].tobytes())
    alphas = palette[:, 3].tobytes()
    if others := alphas.replace(b"\xff", b""):
        image.info["transparency"] = alphas.index(0) if others == b"\0" else alphas
    return image


@dataclass(frozen=True, eq=False)
class Quantized:
    """The result of `quantize`. `palette[indices]` is the picture.

    Attributes
    ----------
    indices : uint8 array of shape (height, width), or (frames, height, width) for an animation
    palette : uint8 array of shape (entries, 4)
        Red, green, blue and alpha, the most used first.
    sizes : the pixels of each entry
    error : float
        The mean squared difference from the original, for each channel from 0 to 255. Transparent pixels count as
        they look over black and over white.
    """

    indices: np.ndarray
    palette: np.ndarray
    sizes: np.ndarray
    error: float
    colors_before: int
    bytes_before: int | None
    durations: tuple[float, ...]
    plays: int
    warnings: tuple[str, ...]

    @property
    def psnr(self) -> float:
        """The peak signal-to-noise ratio in decibels, which is infinite if nothing changed."""
        return 10 * math.log10(255**2 / self.error) if self.error else math.inf

    @property
    def image(self) -> Image.Image:
        """The picture, or its first frame, as a Pillow image of mode P."""
        return palette_image(self.indices[0] if self.durations else self.indices, self.palette)

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "k": len(self.palette),
            "width": self.indices.shape[-1],
            "height": self.indices.shape[-2],
            "frames": len(self.durations) or 1,
            "colors_before": self.colors_before,
            "palette": [hex_code(color) for color in self.palette],
            "sizes": self.sizes.tolist(),
            "error": self.error,
            "psnr": self.psnr if self.error else None,
            "bytes_before": self.bytes_before,
            "warnings": list(self.warnings),
        }

    def save(self, path: StrPath) -> int:
        """Write a palette PNG or GIF, without the original's metadata, and return its size in bytes."""
        form, first = format_of(path), self.image
        options: dict[str, Any] = {"optimize": form == "PNG"}  # For GIF that means another palette.
        if form == "GIF" and isinstance(first.info.get("transparency"), bytes):
            raise InputError("GIF has no partly transparent colours. Save a PNG, or quantize with translucent=False.")
        if form == "GIF" and max(first.size) > _LONGEST_GIF_SIDE:
            raise InputError(f"A GIF's side is at most {_LONGEST_GIF_SIDE:,} pixels. Save a PNG.")
        if self.durations:
            rest = [palette_image(frame, self.palette) for frame in self.indices[1:]]
            options |= {"save_all": True, "append_images": rest, "duration": list(self.durations)}
            if form == "PNG":
                options["loop"] = self.plays
            elif self.plays != 1:
                options["loop"] = max(0, self.plays - 1)
            if form == "GIF" and "transparency" in first.info:
                # Each frame is wiped, or it would show through the next.
                options |= {"disposal": 2, "transparency": first.info["transparency"]}
        with atomic_write(path) as file:
            first.save(file, form, **options)
            return file.tell()


def quantize(
    picture: Any,
    k: int = 256,
    *,
    space: str = "rgb",
    dither: bool = False,
    vivid: bool = False,
    translucent: bool = True,
    effort: str = "quick",
    random_state: Any = 0,
    n_threads: int | None = None,
) -> Quantized:
    """Reduce a picture to at most `k` colours. All frames of an animation share them.

    Parameters
    ----------
    picture : path, Pillow image, or array of shape (height, width) or (height, width, channels)
    k : int
        From 1 to 256. Transparent pixels take one of these.
    space : {"rgb", "oklab"}
        Where distance is measured. "rgb" gives the least squared error, and "oklab" follows the eye more closely.
    dither : bool
        Pass each pixel's error on to its neighbours (Floyd and Steinberg), which hides bands in smooth shades.
        A colour that is in the palette stays.
    vivid : bool
        Weigh rare and saturated colours more, so that a small vivid object keeps its colour.
    translucent : bool
        If False, each pixel becomes either clear or opaque, as GIF requires.
    effort, random_state, n_threads : as in `kmeans`.
    """
    k, chosen_space = entry_count(k, 256, "a palette"), SPACES[one_of("space", space, list(SPACES))]
    options = {"effort": one_of("effort", effort, _EFFORTS), "random_state": random_state, "n_threads": n_threads}
    progress.report("reading")
    opened = open_picture(picture)
    frames, notes = opened.frames, list(opened.notes)
    pixels = frames.view(_PACKED)[..., 0]
    if pixels.min() < _FIRST_OPAQUE:
        alpha = frames[..., 3]
        if not translucent and ((alpha > 0) & (alpha < OPAQUE)).any():
            notes.append("Partly transparent pixels became clear or opaque. PNG can keep them, but GIF cannot.")
        pixels = pixels * (alpha > 0) if translucent else (pixels | _FIRST_OPAQUE) * (alpha > OPAQUE // 2)

    progress.report("choosing colours")
    distinct, counts = np.unique(pixels, return_counts=True)
    colors = distinct.view(np.uint8).reshape(-1, 4)
    weights = vivid_weights(colors, counts) if vivid else counts.astype(np.float64)
    palette, entries = choose_palette(colors, weights, k, chosen_space, **options)
    palette, sizes, numbers = _by_area(palette, np.bincount(entries, counts))
    entries = numbers.take(entries)
    indices = _look_up(pixels, distinct, entries)

    if dither and len(colors) > k and palette[:, 3].max() == OPAQUE:
        _dither(frames, palette, indices)
        sizes = np.sum([np.bincount(part, minlength=k) for part in _slabs(indices)], axis=0)
        palette, sizes, numbers = _by_area(palette, sizes)
        indices = numbers[indices]
    if dither or not translucent:
        total = _total_error(frames, palette, indices)
    else:
        total = (_squared_error(colors, palette, entries) * counts).sum()
    return Quantized(
        indices=indices if opened.durations else indices[0],
        palette=palette,
        sizes=sizes,
        error=float(total) / pixels.size,
        colors_before=len(colors),
        bytes_before=os.path.getsize(picture) if is_path(picture) else None,
        durations=opened.durations,
        plays=opened.plays,
        warnings=tuple(notes),
    )


def _slabs(values: np.ndarray) -> list[np.ndarray]:
    flat = values.reshape(-1)
    return [flat[start : start + _SLAB] for start in range(0, len(flat), _SLAB)]


def _by_area(palette: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The entries in use, the largest first; their sizes; and each old entry's new number."""
    order = np.argsort(-sizes, kind="stable")
    used = order[: np.count_nonzero(sizes)]
    return palette[used], sizes[used].astype(np.int64), np.argsort(order).astype(np.uint8)


def _look_up(pixels: np.ndarray, distinct: np.ndarray, entries: np.ndarray) -> np.ndarray:
    """Each pixel's entry: from a table of all opaque colours, or else by a search among the others."""
    first = int(distinct.searchsorted(np.uint32(_FIRST_OPAQUE)))
    table, indices = np.empty(1 << 24, np.uint8), np.empty(pixels.shape, np.uint8)
    table[distinct[first:] & 0xFFFFFF] = entries[first:]
    for part, found in zip(_slabs(pixels), _slabs(indices), strict=True):
        found[:] = table.take(part & 0xFFFFFF)
        if first:
            faint = part < _FIRST_OPAQUE
            found[faint] = entries[distinct[:first].searchsorted(part[faint])]
    return indices


def _dither(frames: np.ndarray, palette: np.ndarray, indices: np.ndarray) -> None:
    """Choose the entries of the opaque pixels anew, in place."""
    solid = np.flatnonzero(palette[:, 3] == OPAQUE).astype(np.uint8)
    columns = palette[solid, :3].T.astype(np.int32, order="C")
    for frame, chosen in zip(frames, indices, strict=True):
        diffuse(read_only(frame), columns, solid, np.zeros((2, frame.shape[1] + 2, 3), np.int32), chosen)


def _squared_error(colors: np.ndarray, palette: np.ndarray, entries: np.ndarray) -> np.ndarray:
    """Of each colour from its entry, as the mean over the three channels."""
    channels = 3 if min(colors[:, 3].min(), palette[:, 3].min()) == OPAQUE else 4
    errors = SPACES["rgb"].points(colors[:, :channels]) - SPACES["rgb"].points(palette[:, :channels]).take(entries, 0)
    return np.einsum("ij,ij->i", errors, errors).astype(np.float64) / 3


def _total_error(frames: np.ndarray, palette: np.ndarray, indices: np.ndarray) -> float:
    parts = zip(_slabs(frames.view(_PACKED)), _slabs(indices), strict=True)
    return sum(_squared_error(part.view(np.uint8).reshape(-1, 4), palette, chosen).sum() for part, chosen in parts)
