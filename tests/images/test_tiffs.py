import numpy as np
import pytest
import tifffile
from PIL import Image

from centroidal.errors import InputError
from centroidal.images import quantize, segment

SHADES = np.tile(np.repeat([255, 102, 0], [10, 6, 4]), (12, 1))
LARGEST = float(np.finfo(np.float32).max)
PLACE = (33550, "d", 3, (30.0, 30.0, 0.0), True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "scene.tif"


def shown(source):
    result = quantize(source)
    return result.palette[result.indices]


def write_shades(path, bits, photometric, **options):
    levels = np.rint((255 - SHADES if photometric == "miniswhite" else SHADES) / 255 * (2**bits - 1))
    levels = np.dstack([levels] * 3) if photometric == "rgb" else levels
    stored = levels.astype(np.uint8 if bits <= 8 else np.uint16)
    tifffile.imwrite(path, stored, bitspersample=bits, photometric=photometric, **options)


@pytest.mark.parametrize("photometric", ["minisblack", "miniswhite", "rgb"])
@pytest.mark.parametrize(("bits", "byteorder"), [(8, "<"), (10, "<"), (12, "<"), (14, "<"), (16, "<"), (16, ">")])
def test_every_depth_looks_the_same(path, bits, byteorder, photometric):
    write_shades(path, bits, photometric, byteorder=byteorder)
    assert np.array_equal(shown(path), np.dstack([SHADES] * 3 + [np.full_like(SHADES, 255)]))
    assert segment(path, 3).centers[:, 0] / (2**bits - 1) == pytest.approx([1, 0.4, 0], abs=1e-3)


@pytest.mark.parametrize(("bits", "photometric"), [(12, "minisblack"), (16, "miniswhite")])
def test_a_tiff_that_pillow_opened_looks_the_same(path, bits, photometric):
    write_shades(path, bits, photometric)
    with Image.open(path) as image:
        assert np.array_equal(shown(image)[..., 0], SHADES)
        assert segment(image, 3).centers[:, 0] / (2**bits - 1) == pytest.approx([1, 0.4, 0], abs=1e-3)


def test_a_map_where_white_is_zero_keeps_its_units_and_is_shown_the_right_way_round(path):
    write_shades(path, 16, "miniswhite", extratags=[PLACE])
    regions = segment(path, 3)
    assert regions.centers[:, 0].tolist() == [0, 153 * 257, 65535]
    overlay = np.asarray(regions.overlay().convert("L"))
    assert overlay[0, 0] > 140 > overlay[0, -1]


def test_a_deep_tiff_is_turned_and_keeps_its_alpha(path):
    stored = np.array([[[13107, 0, 0, 13107], [0, 65535, 0, 65535]]], np.uint16)
    tifffile.imwrite(path, stored, photometric="rgb", extrasamples=["assocalpha"], extratags=[(274, "H", 1, 8, True)])
    assert shown(path).tolist() == [[[0, 255, 0, 255]], [[255, 0, 0, 51]]]


def test_many_bands_are_no_picture(path):
    tifffile.imwrite(path, np.ones((8, 8, 6), np.uint16), photometric="minisblack", planarconfig="contig")
    with pytest.raises(InputError, match="image segment"):
        quantize(path)


@pytest.mark.parametrize(
    ("dtype", "stored", "declared"),
    [
        ("f4", -LARGEST, "-3.402823e+38"),
        ("f4", LARGEST, "3.40282e+038"),
        ("f4", -LARGEST, "-1.79769313486232e+308"),
        ("f4", -LARGEST, ""),
        ("f8", -LARGEST, "-3.402823e+38"),
        ("f8", np.finfo(float).min, "-1.79769e+308"),
        ("f4", 9.969209968386869e36, "9.96921e+36"),
        ("f8", np.float32(-9999.9), "-9999,9"),
    ],
)
def test_no_data_is_found_however_it_was_rounded(path, dtype, stored, declared):
    values = (SHADES / 255).astype(dtype)
    values[:2] = stored
    tifffile.imwrite(path, values, extratags=[(42113, "s", 0, declared, True)])
    regions = segment(path, 3)
    assert (regions.labels[:2] == -1).all()
    assert regions.sizes.tolist() == [100, 60, 40]
    assert (shown(path)[:2, :, 3] == 0).all()
    assert np.array_equal(shown(path)[2:, :, 0], SHADES[2:])


@pytest.mark.parametrize("citation", ["Gauß-Krüger|".encode(), "Gauß|".encode("cp1252"), " 日本測地系| ".encode()])
def test_a_citation_reaches_the_map_byte_for_byte(path, tmp_path, citation):
    tifffile.imwrite(path, SHADES.astype(np.uint16), extratags=[PLACE, (34737, "s", 0, citation, True)])
    segment(path, 3).save(tmp_path / "labels.tif")
    with Image.open(tmp_path / "labels.tif") as labels:
        assert labels.tag_v2[34737].encode("latin-1") == citation
