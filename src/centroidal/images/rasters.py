"""Pictures and multi-band rasters as bands of numbers, with a mask of the pixels that hold data."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import ExifTags, Image, ImageOps

from centroidal.errors import InputError
from centroidal.images import tiffs
from centroidal.images.reading import check_size, decoded, decoding, is_path, name_of, opened
from centroidal.wording import option

MAX_VALUES = 400_000_000  # pixels times bands

_FEW_BANDS = 4
_GEO_TAGS = (33550, 33922, 34264, 34735, 34736, 34737)  # GeoTIFF's scale, tie points, transformation and keys


class Raster(NamedTuple):
    bands: np.ndarray  # (height, width, bands)
    has_data: np.ndarray
    is_color: bool  # whether the bands are 8-bit red, green and blue
    geo_tags: tuple[Any, ...] = ()  # as tifffile writes them
    notes: tuple[str, ...] = ()
    white_is_zero: bool = False


def label_suffix(source: Any) -> str:
    """A label map is of its source's kind."""
    suffix = Path(source).suffix.lower() if is_path(source) else ""
    return {".tif": ".tif", ".tiff": ".tif", ".npy": ".npy"}.get(suffix, ".png")


def open_raster(source: Any, nodata: float | None, band_axis: int | None) -> Raster:
    name, suffix = name_of(source), label_suffix(source)
    if suffix == ".tif":
        raster, nodata = _from_tiff(source, name, nodata), None
    elif suffix == ".npy":
        with decoding(name):
            raster = _from_array(np.lib.format.open_memmap(source, "r"), name, band_axis)
    elif is_path(source) or isinstance(source, Image.Image):
        raster = _from_picture(source)
    else:
        raster = _from_array(np.asanyarray(source), name, band_axis)

    bands, has_data = raster.bands, raster.has_data & ~tiffs.lacks_data(raster.bands, nodata)
    if not has_data.any():
        raise InputError(f"{name} has no pixel with data in every band. Check its bands and the no-data value.")
    if bands.dtype == np.float64:
        _check_magnitude(name, bands, has_data)
    return raster._replace(has_data=has_data)


def _check_magnitude(name: str, bands: np.ndarray, has_data: np.ndarray) -> None:
    ends = [float(end(bands, where=has_data[..., None], initial=0)) for end in (np.min, np.max)]
    if abs(extreme := max(ends, key=abs)) > float(np.finfo(np.float32).max):
        raise InputError(
            f"{name} has the value {extreme!r}, which is too large to cluster. If it marks pixels without data, give"
            f" it as {option('nodata')}."
        )


def _from_picture(source: Any) -> Raster:
    with opened(source) as image:
        if image.mode[0] in "IF":  # Measurements, which 8 bits would blur.
            values = np.asarray(ImageOps.exif_transpose(image))
            tags = getattr(image, "tag_v2", {})
            if tags.get(ExifTags.Base.PhotometricInterpretation) == tiffs.WHITE_IS_ZERO:
                values = tiffs.white_of(values.dtype, tags[ExifTags.Base.BitsPerSample][0]) - values
            return Raster(values[..., None], values != image.info.get("transparency", np.nan), False)
        picture = decoded(image, name_of(source), animated=False)
    return Raster(picture.frames[0, ..., :3], picture.frames[0, ..., 3] > 0, True, notes=picture.notes)


def _check_shape(name: str, height: int, width: int, bands: int) -> None:
    check_size(name, width, height)
    if not 0 < height * width * bands <= MAX_VALUES:
        raise InputError(
            f"{name} has {height * width * bands:,} values in {bands:,} bands, and must have from 1 to "
            f"{MAX_VALUES:,}. Crop it, or keep fewer bands."
        )


def _from_array(array: np.ndarray, name: str, band_axis: int | None) -> Raster:
    if array.ndim not in (2, 3) or array.dtype.kind not in "biuf":
        raise InputError(
            f"{name} must hold real numbers of shape (height, width) or (height, width, bands), not {array.dtype} "
            f"of shape {array.shape}."
        )
    if band_axis not in (None, 0, 1, 2, -1):
        raise InputError(f"band_axis must be 0, 1 or 2, not {band_axis!r}.")
    if array.ndim == 2:
        array = array[..., None]
    elif band_axis is not None:
        array = np.moveaxis(array, band_axis, 2)
    elif array.shape[2] > max(_FEW_BANDS, min(array.shape[:2])):
        raise InputError(
            f"{name} has the shape {array.shape}, so its bands may come first or last. Say which with"
            f" {option('band_axis', 0)} or {option('band_axis', 2)}."
        )
    _check_shape(name, *array.shape)
    mask: Any = np.ma.getmask(array)
    has_data = ~mask.any(axis=2) if mask.ndim else np.ones(array.shape[:2], bool)
    bands = np.asarray(array, np.float64 if array.dtype.kind == "f" and array.itemsize >= 8 else None)
    return Raster(bands, has_data, array.dtype == np.uint8 and array.shape[2] == 3)


def _from_tiff(path: Any, name: str, nodata: float | None) -> Raster:
    """Pillow reads few multi-band files, and cuts those to 8 bits."""
    from tifffile import PHOTOMETRIC, TiffFile

    with decoding(name), TiffFile(path) as file:
        series = file.series[0]
        page = series.keyframe
        geo_tags = tuple(_as_stored(page.tags[code]) for code in _GEO_TAGS if code in page.tags)
        declared, has_alpha = tiffs.declared_nodata(page), tiffs.has_alpha(page)
        nodata = declared if nodata is None else nodata
        height, width = page.imagelength, page.imagewidth
        _check_shape(name, height, width, series.size // (height * width))
        white_is_zero = page.photometric == tiffs.WHITE_IS_ZERO
        is_grey = white_is_zero or page.photometric == PHOTOMETRIC.MINISBLACK
        is_rgb = page.photometric == PHOTOMETRIC.RGB
        is_photograph = page.dtype == np.uint8 and page.samplesperpixel - has_alpha == 3 if is_rgb else not is_grey
        if is_photograph and not geo_tags and declared is None:
            raster = _from_picture(path)
            return raster._replace(has_data=raster.has_data & ~tiffs.lacks_data(raster.bands, nodata))
        values = tiffs.samples(series)
        raster = _from_array(values[..., :-1] if has_alpha else values, name, 2)
        masks = [p.asarray() for p in file.pages if getattr(p, "is_mask", False) and p.shape == (height, width)]
        others = [other for other in file.series[1:] if not (other.keyframe.is_mask or other.keyframe.is_reduced)]
        turn = 1 if geo_tags else page.tags.valueof(ExifTags.Base.Orientation, 1)  # Coordinates refer to it as stored.
    bands, masks = raster.bands, masks + [values[..., -1] > 0] * has_alpha
    has_data = np.logical_and.reduce([~tiffs.lacks_data(bands, nodata), *masks])
    if white_is_zero and not geo_tags:  # A map's values are measurements, and only shown the other way round.
        bands = ~bands if bands.dtype == bool else tiffs.white_of(bands.dtype, page.bitspersample) - bands
        white_is_zero = False
    notes = (f"{name} holds {len(others) + 1:,} separate pictures, and only the first was used.",) if others else ()
    bands, has_data = tiffs.upright(bands, turn), tiffs.upright(has_data, turn)
    return Raster(bands, has_data, raster.is_color and not is_grey, geo_tags, notes, white_is_zero)


def _as_stored(tag: Any) -> tuple[Any, ...]:
    """Text keeps its bytes: it may be in any encoding, and GeoTIFF's keys point into it by position."""
    value = tag.value
    if isinstance(value, str):
        tag.parent.filehandle.seek(tag.valueoffset)
        value = tag.parent.filehandle.read(tag.count)
    return tag.code, tag.dtype, tag.count, value, True
