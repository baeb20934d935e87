import numpy as np
import pytest
import tifffile
from PIL import Image

from centroidal.errors import InputError
from centroidal.images import segment

# Three covers of falling area, and a corner without data.
TRUTH = np.tile(np.repeat([0, 1, 2], [20, 12, 8]), (30, 1))
CORNER = np.add.outer(np.arange(30), np.arange(40)) < 6
EXPECTED = np.where(CORNER, -1, TRUTH)
MEANS = np.array([[300, 500, 400, 3000, 1500, 900], [900, 1000, 1200, 2000, 2600, 2000], [200, 300, 150, 90, 60, 50]])
BANDS = (MEANS[TRUTH] + np.random.default_rng(0).normal(0, 8, (30, 40, 6))).astype(np.uint16)
COLORS = np.array([[30, 140, 40], [220, 0, 0], [20, 40, 200]], np.uint8)[TRUTH]
GEO_TAGS = [(33550, "d", 3, (30.0, 30.0, 0.0), True), (34737, "s", 0, "WGS 84|", True)]


def holed(values, filler):
    return np.where(CORNER[..., None], filler, values).astype(values.dtype)


@pytest.mark.parametrize("layout", ["contig", "separate", "pages"])
@pytest.mark.parametrize("compression", [None, "lzw"])
def test_a_geotiff_gives_its_covers_and_a_map_in_the_same_place(tmp_path, layout, compression):
    values = holed(BANDS, 65535)
    tifffile.imwrite(
        tmp_path / "scene.tif",
        values if layout == "contig" else np.moveaxis(values, 2, 0),
        photometric="minisblack",
        planarconfig=None if layout == "pages" else layout,
        compression=compression,
        metadata=None,
        extratags=[*GEO_TAGS, (42113, "s", 0, "65535", True)],
    )
    regions = segment(tmp_path / "scene.tif", 3)
    assert np.array_equal(regions.labels, EXPECTED)
    assert np.allclose(regions.centers, [BANDS[label == EXPECTED].mean(axis=0) for label in range(3)])
    assert np.array_equal(np.asarray(regions.overlay())[..., 3] == 0, CORNER)

    regions.save(tmp_path / "labels.tif")
    with tifffile.TiffFile(tmp_path / "labels.tif") as file:
        assert np.array_equal(file.asarray(), EXPECTED % 256)
        assert [file.pages[0].tags[code].value for code in (33550, 34737, 42113)] == [(30, 30, 0), "WGS 84|", "255"]


def test_a_tiffs_alpha_band_and_its_mask_mark_no_data(tmp_path):
    with_alpha = np.dstack([BANDS[..., :3], ~CORNER * np.uint16(65535)])
    tifffile.imwrite(tmp_path / "alpha.tif", with_alpha, photometric="rgb", extrasamples=["unassalpha"])
    with tifffile.TiffWriter(tmp_path / "mask.tif") as file:
        file.write(holed(COLORS, 0), metadata=None, extratags=GEO_TAGS)
        file.write(~CORNER, photometric="mask", subfiletype=4, metadata=None)
    for name in ("alpha.tif", "mask.tif"):
        assert np.array_equal(segment(tmp_path / name, 3).labels, EXPECTED)


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (holed(BANDS * 1.0, np.nan), {}),
        (holed(BANDS * 1.0 + 1e12, np.inf), {"scale": "none"}),
        (holed(BANDS.astype(np.float32), -3.4e38), {"nodata": -3.4e38}),
        (np.ma.masked_equal(holed(BANDS, 0), 0), {}),
        (np.moveaxis(holed(BANDS, 0), 2, 0), {"nodata": 0, "band_axis": 0}),
        (holed(BANDS, 0)[..., 3], {"nodata": 0}),
        (holed(COLORS, 0), {"nodata": 0}),
        (Image.fromarray(np.dstack([COLORS, ~CORNER * np.uint8(255)])), {"space": "rgb"}),
    ],
)
def test_no_data_is_left_out_however_it_is_marked(source, options):
    assert np.array_equal(segment(source, 3, **options).labels, EXPECTED)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_of_bands_is_turned_as_pillow_turns_a_picture(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    for name in ("a.tif", "a.png"):
        Image.fromarray((EXPECTED + 1).astype(np.uint16)).save(tmp_path / name, exif=exif)
    assert np.array_equal(segment(tmp_path / "a.tif", 4).labels, segment(tmp_path / "a.png", 4).labels)


def test_further_pictures_in_a_tiff_are_reported(tmp_path):
    for values in (TRUTH, TRUTH.T):
        tifffile.imwrite(tmp_path / "a.tif", values, append=True)
    assert "2 separate pictures" in segment(tmp_path / "a.tif", 3).warnings[0]


def test_a_16_bit_picture_keeps_its_precision(tmp_path):
    Image.fromarray((1000 + 10 * TRUTH).astype(np.uint16)).save(tmp_path / "deep.png")
    regions = segment(tmp_path / "deep.png", 3)
    assert np.array_equal(regions.labels, TRUTH)
    assert regions.centers.tolist() == [[1000], [1010], [1020]]


def test_a_band_in_large_units_does_not_drown_the_others():
    noise = np.random.default_rng(0).normal(0, 1e6, TRUTH.shape)
    assert np.array_equal(segment(np.dstack([BANDS, noise]), 3).labels, TRUTH)


def test_position_parts_two_areas_of_one_colour():
    stripes = np.tile(np.repeat(np.array([0, 255, 0], np.uint8), 20), (6, 1))
    labels = segment(stripes, 3, position=1).labels
    assert sorted(labels[0, ::20]) == [0, 1, 2]
    assert np.array_equal(labels, np.tile(np.repeat(labels[0, ::20], 20), (6, 1)))
    assert "only 2 distinct" in segment(stripes, 3).warnings[0]


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (np.moveaxis(BANDS, 2, 0), {}, "band_axis=0 or"),
        (BANDS * np.nan, {}, "no pixel with data"),
        (BANDS[None], {}, "must hold real numbers"),
        (BANDS, {"position": -1}, "position"),
        (np.broadcast_to(np.uint8(0), (8000, 8000, 7)), {}, "400,000,000"),
    ],
)
def test_bad_input_names_its_cause(source, options, message):
    with pytest.raises(InputError, match=message):
        segment(source, 3, **options)


def test_damaged_rasters_are_refused(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", BANDS, photometric="minisblack", planarconfig="contig")
    np.save(tmp_path / "a.npy", BANDS)
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:5000])
        with pytest.raises(InputError, match="damaged"):
            segment(path, 3)


@pytest.mark.parametrize("dtype", [np.float64, np.longdouble])
def test_a_huge_mark_for_no_data_must_be_declared(dtype):
    mark = float(np.finfo(np.float64).min)
    bands = np.array([[mark, mark, 1], [1, 1, 9]], dtype)
    with pytest.raises(InputError, match="nodata="):
        segment(bands, 2)
    assert segment(bands, 2, nodata=mark).labels.tolist() == [[-1, -1, 0], [0, 0, 1]]
