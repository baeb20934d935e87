"""A picture in few colours, and its file."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from centroidal.errors import InputError
from centroidal.files import StrPath, atomic_write
from centroidal.images.spaces import hex_code

_LONGEST_GIF_SIDE = 65_535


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
