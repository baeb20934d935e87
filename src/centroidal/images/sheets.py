"""Contact sheets: small pictures in rows, with their names."""

from collections.abc import Sequence
from importlib.resources import files as package_files
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from centroidal.images.reading import thumbnail

_COLUMNS = 8
_SIDE, _MARGIN, _CAPTION, _HEADING = 144, 10, 20, 40


def contact_sheet(title: str, files: Sequence[Path]) -> Image.Image:
    # Pillow's own font has little beyond ASCII.
    face = str(package_files("matplotlib") / "mpl-data/fonts/ttf/DejaVuSans.ttf")
    large, small = ImageFont.truetype(face, 17), ImageFont.truetype(face, 11)
    across, down = _SIDE + _MARGIN, _SIDE + _CAPTION + _MARGIN
    width = max(min(len(files), _COLUMNS) * across, round(large.getlength(title)) + _MARGIN) + _MARGIN
    sheet = Image.new("RGB", (width, _HEADING + -(-len(files) // _COLUMNS) * down), "white")
    pen = ImageDraw.Draw(sheet)
    pen.text((_MARGIN, _MARGIN), title, "black", large)
    for at, file in enumerate(files):
        left, top = _MARGIN + at % _COLUMNS * across, _HEADING + at // _COLUMNS * down
        picture = Image.fromarray(thumbnail(file, _SIDE))
        sheet.paste(picture, (left + (_SIDE - picture.width) // 2, top + _SIDE - picture.height))
        pen.text((left + _SIDE // 2, top + _SIDE + 4), _shorten(file.name, small), "black", small, anchor="ma")
    return sheet


def _shorten(name: str, font: ImageFont.FreeTypeFont) -> str:
    """Cut in the middle, since the names of a series differ at the end."""
    name = shown = "".join(letter if letter.isprintable() else "?" for letter in name)
    kept = len(name) // 2
    while font.getlength(shown) > _SIDE:
        kept -= 1
        shown = f"{name[:kept]}…{name[len(name) - kept :]}"
    return shown
