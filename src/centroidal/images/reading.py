"""From a file, a Pillow image or an array to upright 8-bit sRGB pixels."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps, UnidentifiedImageError

from centroidal.errors import InputError
from centroidal.images import tiffs

MAX_PIXELS = 80_000_000  # over all frames

# Pillow knows more, but opens some of them by running another program.
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "AVIF", "JPEG2000", "PPM")
_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_OVERSHOOT = 0.01  # Resampling leaves floats a little outside 0 to 1.


class Picture(NamedTuple):
    frames: np.ndarray  # (frames, height, width, 4)
    durations: tuple[float, ...] = ()  # in milliseconds; none for a still
    plays: int = 0  # 0 is for ever
    notes: tuple[str, ...] = ()


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def name_of(source: Any) -> str:
    return os.fspath(source) if is_path(source) else "The picture"


def check_size(name: str, width: int, height: int, frames: int = 1) -> None:
    if width * height * frames > MAX_PIXELS:
        size = f"{width:,} x {height:,} pixels" + (f" in each of {frames:,} frames" if frames > 1 else "")
        raise InputError(f"{name} has {size}, and the limit is {MAX_PIXELS:,} in all. Scale it down or crop it.")
    if not width * height:
        raise InputError(f"{name} has no pixels.")


@contextmanager
def decoding(name: str) -> Iterator[None]:
    """Turn whatever a decoder raises into a message about the file."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of metadata that we do not use, and of Pillow's own limit
            yield
    except (InputError, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise InputError(f"{name} is far above the limit of {MAX_PIXELS:,} pixels. Scale it down or crop it.") from None
    except UnidentifiedImageError:
        raise InputError(
            f"{name} is damaged, or is not a picture in a known format. Save it as PNG, JPEG, GIF, WebP or TIFF."
        ) from None
    except Exception as error:  # Damage shows as almost any type.
        if isinstance(error, OSError) and error.filename:
            raise InputError(f"Cannot read {name}: {error.strerror}.") from None
        raise InputError(f"{name} is damaged or cut short ({error}). Get a fresh copy.") from error


def open_picture(source: Any, animated: bool = True, draft: int | None = None) -> Picture:
    """Every frame, or if not `animated` the first. A JPEG file may be decoded smaller, down to a side of `draft`."""
    name = name_of(source)
    if not is_path(source) and not isinstance(source, Image.Image):
        return Picture(np.asarray(_from_array(np.asarray(source), name).convert("RGBA"))[None])
    if is_path(source) and (picture := _deep_tiff(source, name)):
        return picture
    with opened(source, draft) as image:
        return decoded(image, name, animated)


@contextmanager
def opened(source: Any, draft: int | None = None) -> Iterator[Image.Image]:
    """A path or a Pillow image, within the limit and not yet decoded."""
    name = name_of(source)
    Image.init()
    formats = [known for known in _FORMATS if known in Image.OPEN]
    with decoding(name):
        if not is_path(source):
            check_size(name, *source.size)
            yield source
            return
        with Image.open(source, formats=formats) as image:
            if image.format == "PNG":  # Decoding alone skips its checksums.
                check_size(name, *image.size)
                image.verify()
        # Given a path, Pillow maps a plain TIFF into memory, and then scrambles one that is to be rotated.
        with open(source, "rb") as file, Image.open(file, formats=formats) as image:
            if draft:
                image.draft(None, (draft, draft))
            check_size(name, *image.size)
            yield image


def thumbnail(source: Any, side: int) -> np.ndarray:
    """The first frame on white, at most `side` pixels long: RGB, or grey if it was a small grey array."""
    is_ready = isinstance(source, np.ndarray) and source.dtype == np.uint8 and source.size and source.ndim > 1
    if is_ready and source.shape[2:] in ((), (3,)) and max(source.shape[:2]) <= side:
        return source
    image = Image.fromarray(open_picture(source, animated=False, draft=2 * side).frames[0])
    image.thumbnail((side, side))
    return np.asarray(Image.alpha_composite(Image.new("RGBA", image.size, "white"), image).convert("RGB"))


def decoded(image: Image.Image, name: str, animated: bool) -> Picture:
    count, notes = getattr(image, "n_frames", 1), []
    if count == 1 or not animated or image.format not in _ANIMATED:
        if image.format != "MPO":  # A camera's further frames are previews.
            notes = _unused_pages(name, count)
        return Picture(_pixels(image, name, notes)[None], notes=tuple(notes))

    check_size(name, *image.size, count)
    loop, start = image.info.get("loop"), image.tell()
    plays = 1 if loop is None else loop + (image.format == "GIF" and loop > 0)  # GIF counts the repeats.
    frames, durations = [], []
    for number in range(1 if image.info.get("default_image") else 0, count):  # That is a PNG's stand-in still.
        image.seek(number)
        frames.append(_pixels(image, name, notes))
        durations.append(image.info.get("duration", 0))
    image.seek(start)
    return Picture(np.stack(frames), tuple(durations), plays, tuple(dict.fromkeys(notes)))


def _unused_pages(name: str, count: int) -> list[str]:
    return [f"{name} has {count:,} pages or frames, and only one was used."] * (count > 1)


def _deep_tiff(path: Any, name: str) -> Picture | None:
    """A grey or RGB TIFF of more than 8 bits. Pillow opens only some depths, and knows nothing of no-data values."""
    with decoding(name), open(path, "rb") as stream:
        if not stream.peek(4).startswith(_TIFF_STARTS):
            return None
        from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile

        with TiffFile(stream) as file:
            page = file.pages.first
            known: dict[int, int] = {PHOTOMETRIC.MINISWHITE: 1, PHOTOMETRIC.MINISBLACK: 1, PHOTOMETRIC.RGB: 3}
            channels = known.get(page.photometric)
            if not channels or page.dtype is None or page.dtype.itemsize == 1:
                return None
            if page.size > (channels + 1) * page.imagewidth * page.imagelength:
                raise InputError(f"{name} has bands that are not colours. Use `centroidal image segment` for it.")
            check_size(name, page.imagewidth, page.imagelength)
            values = tiffs.upright(tiffs.samples(page), page.tags.valueof(ExifTags.Base.Orientation, 1))
            is_clear = tiffs.lacks_data(values[..., :channels], tiffs.declared_nodata(page))
            notes, profile = _unused_pages(name, len(file.pages)), page.iccprofile
    values[is_clear] = 0
    image = _from_samples(values[..., :channels], name, page.bitspersample, page.photometric)
    alpha = np.full(is_clear.shape, 255, np.uint8)
    if tiffs.has_alpha(page):
        alpha = np.asarray(_from_samples(values[..., -1], name, page.bitspersample))
    image.putalpha(Image.fromarray(alpha * ~is_clear))
    if EXTRASAMPLE.ASSOCALPHA in page.extrasamples:  # The colours were multiplied by it.
        image = Image.frombytes(image.mode[:-1] + "a", image.size, image.tobytes()).convert(image.mode)
    image.info["icc_profile"] = profile
    return Picture(_pixels(image, name, notes)[None], notes=tuple(notes))


def _from_samples(values: np.ndarray, name: str, bits: int | None, photometric: int | None = None) -> Image.Image:
    """Only a TIFF tells its `bits`. Signed and 32-bit numbers rarely fill their range, and go by their values."""
    if bits and bits < 32 and values.dtype.kind == "u":
        values = values / np.float32(tiffs.white_of(values.dtype, bits))
    elif values.dtype.kind != "f" and values.min() >= 0 and values.max() < 1 << 16:
        values = values.astype(np.uint16)
    image = _from_array(values, name)
    return ImageOps.invert(image) if photometric == tiffs.WHITE_IS_ZERO else image


def _pixels(image: Image.Image, name: str, notes: list[str]) -> np.ndarray:
    tags = getattr(image, "tag_v2", {})
    image = ImageOps.exif_transpose(image)
    profile = image.info.get("icc_profile")
    if image.mode[0] in "IF":  # Pillow would clip these at 255.
        values, clear = np.asarray(image), image.info.get("transparency")
        bits = tags.get(ExifTags.Base.BitsPerSample, [None])[0]
        image = _from_samples(values, name, bits, tags.get(ExifTags.Base.PhotometricInterpretation))
        if clear is not None:
            image.putalpha(Image.fromarray(values != clear))
    rgba = image.convert("RGBA")
    if profile and image.mode != "LAB":
        try:
            own = ImageCms.ImageCmsProfile(BytesIO(profile))
            mode = "L" if own.profile.xcolor_space == "GRAY" else "RGB"
            colors = image if image.mode == "CMYK" else rgba.convert(mode)
            transform = ImageCms.buildTransform(own, ImageCms.createProfile("sRGB"), colors.mode, "RGB")
            rgba = Image.merge("RGBA", [*transform.apply(colors).split(), rgba.getchannel("A")])
        except (OSError, ImageCms.PyCMSError):
            notes.append(f"{name} has a colour profile that cannot be used, so its colours were taken as sRGB.")
    return np.asarray(rgba)


def _from_array(array: np.ndarray, name: str) -> Image.Image:
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.ndim < 2 or array.shape[2:] not in ((), (2,), (3,), (4,)) or array.dtype.kind not in "biuf":
        raise InputError(
            "A picture is a path, a Pillow image, or numbers of shape (height, width) or (height, width, channels) "
            f"with at most 4 channels, not {array.dtype} of shape {array.shape}."
        )
    check_size(name, array.shape[1], array.shape[0])
    if array.dtype != np.uint8:
        top = 1 if array.dtype.kind in "bf" else 65535 if array.dtype.name == "uint16" else 255
        low, high = float(array.min()), float(array.max())
        if not -_OVERSHOOT <= low <= high <= top + _OVERSHOOT:
            raise InputError(
                f"{name} has {array.dtype} values from {low:g} to {high:g}. Scale floats to lie from 0 to 1, and "
                "whole numbers other than uint16 from 0 to 255."
            )
        array = np.rint(array * np.float32(255 / top)).clip(0, 255).astype(np.uint8)
    return Image.fromarray(array)
