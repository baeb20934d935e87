import struct
import subprocess
import sys
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageCms, ImageFilter, ImageSequence
from sklearn.datasets import load_sample_image

from centroidal.errors import InputError
from centroidal.images import quantize
from centroidal.images.spaces import SPACES, to_oklab

PHOTO = load_sample_image("china.jpg")[::3, ::3]


def rgba(path):
    with Image.open(path) as image:
        return np.array([frame.convert("RGBA") for frame in ImageSequence.Iterator(image)])


def seen(result):
    return result.palette[result.indices]


def error_between(first, second):
    def over(pixels, ground):
        alpha = pixels[..., 3:] / 255
        return pixels[..., :3] * alpha + ground * (1 - alpha)

    return np.mean([np.square(over(first, ground) - over(second, ground)) for ground in (0, 255)])


@pytest.mark.parametrize("k", [16, 256])
def test_error_is_below_each_of_pillows_and_every_pixel_has_its_nearest_entry(k):
    result = quantize(PHOTO, k)
    gaps = np.square(PHOTO[::3, ::3, None].astype(int) - result.palette[:, :3]).sum(axis=3)
    assert np.array_equal(np.take_along_axis(gaps, result.indices[::3, ::3, None], 2)[..., 0], gaps.min(axis=2))
    for method in range(3):
        theirs = np.asarray(Image.fromarray(PHOTO).quantize(k, method).convert("RGB"), float)
        assert result.error < np.square(theirs - PHOTO).mean()


@settings(max_examples=40)
@given(
    arrays(np.uint8, (5, 6, 3), fill=st.nothing()),
    arrays(np.uint8, (5, 6, 1), elements=st.sampled_from([0, 1, 100, 254, 255, 255])),
    st.integers(2, 20),
    st.fixed_dictionaries({"space": st.sampled_from(list(SPACES)), "dither": st.booleans(), "vivid": st.booleans()}),
)
def test_a_result_describes_its_picture_and_keeps_clear_and_opaque_pixels_so(colors, alpha, k, options):
    pixels = np.dstack([colors, alpha])
    result = quantize(pixels, k, **options)
    assert len(np.unique(result.palette, axis=0)) == len(result.palette) <= k
    assert result.sizes.tolist() == sorted(np.bincount(result.indices.ravel()), reverse=True)
    assert result.error == pytest.approx(error_between(pixels, seen(result)), rel=1e-4, abs=1e-4)
    for level in (0, 255):
        assert (seen(result)[alpha[..., 0] == level, 3] == level).all()


@pytest.mark.parametrize("name", ["out.png", "out.GIF"])
@pytest.mark.parametrize("has_hole", [False, True])
def test_the_file_is_a_palette_picture_of_the_result(tmp_path, name, has_hole):
    pixels = np.insert(PHOTO, 3, 255, axis=2)
    pixels[:9, :9, 3] = 0 if has_hole else 255
    result = quantize(pixels, 5)
    assert result.save(tmp_path / name) == (tmp_path / name).stat().st_size
    with Image.open(tmp_path / name) as image:
        assert (image.mode, image.format, len(image.getcolors())) == ("P", name[-3:].upper(), 5)
    assert np.array_equal(rgba(tmp_path / name)[0], seen(result))


def test_soft_edges_stay_in_a_png_and_are_cut_on_request_for_a_gif(tmp_path):
    pixels = np.insert(PHOTO, 3, np.minimum(2 * np.arange(PHOTO.shape[1]), 255), axis=2)
    soft, hard = quantize(pixels, 64), quantize(pixels, 64, translucent=False)
    soft.save(tmp_path / "soft.png")
    assert np.abs(rgba(tmp_path / "soft.png")[0, ..., 3] - pixels[..., 3].astype(int)).mean() < 10
    with pytest.raises(InputError, match="translucent=False"):
        soft.save(tmp_path / "soft.gif")
    assert np.array_equal(seen(hard)[..., 3], 255 * (pixels[..., 3] >= 128))
    assert hard.error == pytest.approx(error_between(pixels, seen(hard)), rel=1e-4)
    assert "Partly transparent" in hard.warnings[0]


def test_oklab_has_the_published_values_inverts_and_lowers_its_own_error():
    published = [[1, 0, 0], [0.62796, 0.22486, 0.12585], [0.45201, -0.03246, -0.31153]]
    assert np.allclose(to_oklab(np.array([[255, 255, 255], [255, 0, 0], [0, 0, 255]])), published, atol=1e-4)
    colors = np.random.default_rng(0).integers(256, size=(2000, 3), dtype=np.uint8)
    assert np.array_equal(SPACES["oklab"].colors(SPACES["oklab"].points(colors)), colors)
    rgb, oklab = (np.square(to_oklab(seen(quantize(PHOTO, 32, space=s))) - to_oklab(PHOTO)).mean() for s in SPACES)
    assert oklab < rgb


def test_dithering_keeps_the_local_mean_of_a_gradient():
    ramp = np.tile(np.arange(256, dtype=np.uint8), (40, 1))

    def blurred_gap(dither):
        blurred = quantize(ramp, 4, dither=dither).image.convert("L").filter(ImageFilter.BoxBlur(4))
        return np.abs(np.asarray(blurred, float) - ramp)[:, 40:-40].mean()

    assert blurred_gap(True) < blurred_gap(False) / 4


@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("seed", range(3))
def test_a_ladybird_on_a_leaf_stays_red_at_8_colours_only_if_vivid(space, seed):
    rng, (y, x) = np.random.default_rng(seed), np.mgrid[:300, :400]
    light = 0.55 + 0.25 * np.sin(x / 37) + 0.2 * np.cos(y / 23)
    leaf = np.dstack([light * (110 + 70 * np.sin((x + y) / 61)), light * 230, light * (70 + 50 * np.cos(x / 19))])
    ladybird = np.hypot(x - 200, y - 150) < 4
    leaf[ladybird] = 205, 30, 25
    pixels = (leaf + rng.normal(0, 4, leaf.shape)).clip(0, 255).astype(np.uint8)
    plain, vivid = (quantize(pixels, 8, space=space, vivid=on, random_state=seed) for on in (False, True))
    assert np.abs(seen(plain)[ladybird, :3] - (205, 30, 25)).max() > 80
    assert np.abs(seen(vivid)[ladybird, :3] - (205, 30, 25)).max() < 15
    assert vivid.error < 1.6 * plain.error


def test_threads_change_nothing():
    assert np.array_equal(seen(quantize(PHOTO, 64, n_threads=1)), seen(quantize(PHOTO, 64, n_threads=3)))


GREY = np.arange(0, 240, 10, dtype=np.uint8).reshape(4, 6)
FORMS = {
    "grey.png": Image.fromarray(GREY),
    "grey-alpha.png": Image.fromarray(GREY).convert("LA"),
    "palette.gif": Image.fromarray(GREY).convert("P"),
    "16-bit.png": Image.fromarray(GREY * np.uint16(257)),
    "16-bit.pgm": Image.fromarray(GREY * np.uint16(257)),
    "big-endian.tif": Image.fromarray((GREY * np.uint16(257)).astype(">u2")),
    "float.tif": Image.fromarray(GREY / np.float32(255)),
    "cmyk.tif": Image.fromarray(GREY).convert("CMYK"),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_file_gives_the_same_pixels(tmp_path, name):
    FORMS[name].save(tmp_path / name)
    assert np.array_equal(seen(quantize(tmp_path / name)), np.dstack([GREY] * 3 + [np.full_like(GREY, 255)]))


@pytest.mark.parametrize("array", [GREY / 255, GREY * np.uint16(257), GREY.tolist(), GREY[..., None], GREY.T.copy().T])
def test_every_form_of_array_gives_the_same_pixels(array):
    assert np.array_equal(seen(quantize(array))[..., 0], GREY)


def test_a_16_bit_transparent_level_is_clear(tmp_path):
    FORMS["16-bit.png"].save(tmp_path / "a.png", transparency=2570)
    assert np.array_equal(seen(quantize(tmp_path / "a.png"))[..., 3] == 0, GREY == 10)


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
def test_exif_rotation_is_applied_once(tmp_path, suffix):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(GREY).save(tmp_path / f"a.{suffix}", exif=exif, lossless=True)
    quantize(tmp_path / f"a.{suffix}").save(tmp_path / "out.png")
    assert np.array_equal(rgba(tmp_path / "out.png")[0, ..., 0], np.rot90(GREY, -1))
    with Image.open(tmp_path / "out.png") as image:
        assert not image.getexif()


def test_a_colour_profile_is_applied_and_a_broken_one_is_reported(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    for profile, color, notes in [(swapped, [0, 0, 255, 90], 0), (b"broken", [255, 0, 0, 90], 1)]:
        Image.new("RGBA", (2, 2), (255, 0, 0, 90)).save(tmp_path / "a.png", icc_profile=profile)
        result = quantize(tmp_path / "a.png")
        assert (result.palette.tolist(), len(result.warnings)) == ([color], notes)


@pytest.mark.parametrize("name", ["out.gif", "out.png"])
@pytest.mark.parametrize("ground", [0, 255])
@pytest.mark.parametrize("plays", [0, 1, 3])
def test_an_animation_keeps_its_frames_times_and_plays(tmp_path, name, ground, plays):
    frames = np.full((3, 8, 12, 4), ground, np.uint8)
    for at, frame in enumerate(frames):
        frame[2:6, 4 * at : 4 * at + 4] = 80 * at, 200, 0, 255
    first, *rest = map(Image.fromarray, frames)
    first.save(tmp_path / "in.png", save_all=True, append_images=rest, duration=[50, 100, 200], loop=plays)
    quantize(tmp_path / "in.png", 4).save(tmp_path / name)
    assert error_between(rgba(tmp_path / name), frames) == 0
    again = quantize(tmp_path / name)
    assert (again.durations, again.plays) == ((50, 100, 200), plays)


@pytest.mark.parametrize("side", [9_000, 10_000, 60_000])
def test_a_huge_picture_is_refused_by_its_header(tmp_path, side):
    Image.new("L", (1, 1)).save(tmp_path / "a.png")
    data = (tmp_path / "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    (tmp_path / "a.png").write_bytes(data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:])
    with pytest.raises(InputError, match=r"limit.* 80,000,000"):
        quantize(tmp_path / "a.png")


@pytest.mark.parametrize("suffix", ["png", "jpg", "gif", "tif", "webp", "bmp"])
@pytest.mark.parametrize("share", [0, 0.01, 0.6])
def test_a_file_that_is_cut_short_is_refused(tmp_path, suffix, share):
    Image.fromarray(PHOTO).save(path := tmp_path / f"a.{suffix}")
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=rf"a\.{suffix} is damaged"):
        quantize(path)


@pytest.mark.parametrize(
    ("picture", "options", "message"),
    [
        ("absent.png", {}, "Cannot read absent.png"),
        (GREY * 1.0, {}, "from 0 to 230"),
        (GREY * np.nan, {}, "nan"),
        (np.zeros((0, 4)), {}, "no pixels"),
        (np.zeros((3, 8, 8)), {}, "at most 4 channels"),
        (None, {}, "A picture is"),
        (GREY, {"k": 257}, "at most 256"),
        (GREY, {"space": "hsv"}, "oklab"),
        (np.dstack([GREY, GREY]), {"k": 1}, "at least 2"),
    ],
)
def test_bad_input_names_its_cause(picture, options, message):
    with pytest.raises(InputError, match=message):
        quantize(picture, **options)


def test_quantize_does_not_import_scikit_learn_or_polars():
    code = "import sys, centroidal.cli.commands.image, centroidal.images as i; i.quantize([[0, 9]])"
    code += "; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"sklearn", "polars", "tifffile"} & set(modules)


@pytest.mark.parametrize("paper", [(255, 255, 255), (2, 2, 2), (250, 243, 226)])
@pytest.mark.parametrize("k", [16, 128])
def test_dithering_leaves_a_page_its_colour_and_uses_the_whole_palette(paper, k):
    page = np.full((200, 300, 3), paper, np.uint8)
    page[20:40, 20:276] = np.linspace(paper, (128, 128, 128) if k == 16 else 255 - np.array(paper), 256).round()
    plain, dithered = quantize(page, k), quantize(page, k, dither=True)
    assert len(dithered.palette) == len(plain.palette) == k
    assert (seen(dithered)[(page == paper).all(axis=2), :3] == paper).all()


def test_dithering_equals_floyd_and_steinberg_by_hand():
    pixels = np.random.default_rng(0).integers(0, 256, (9, 11, 3), np.uint8)
    result = quantize(pixels, 6, dither=True)
    palette, owed = result.palette[:, :3].astype(int), np.zeros((10, 13, 3))
    for y, x in np.ndindex(9, 11):
        wanted = np.floor(pixels[y, x] + owed[y, x + 1] + 0.5).clip(0, 255)
        entry = np.square(palette - wanted).sum(axis=1).argmin()
        assert result.indices[y, x] == entry
        owed[y : y + 2, x : x + 3] += np.array([[0, 0, 7], [3, 5, 1]])[..., None] / 16 * (wanted - palette[entry])
