"""Groups of pictures that look alike: k-means on their histograms of visual words."""

import os
import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib.resources import files as package_files
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from sklearn.decomposition import PCA

from centroidal import progress
from centroidal.arguments import generator, whole_number
from centroidal.engine.fit import fit_in_memory
from centroidal.engine.lloyd.predict import costs
from centroidal.errors import FewerClustersWarning, InputError
from centroidal.files import StrPath
from centroidal.images.reading import is_path, thumbnail
from centroidal.images.words import VisualWords
from centroidal.selection.choice import choose_k
from centroidal.targets import SUMMARY_NAME

LIST_NAME = "groups.csv"
SHEET_NAME = re.compile(r"group-\d+\.jpg")

_SIDE = 96
_WORDS = 128
_AT_ONCE = 1_000  # pictures in memory; the words are learnt from the first so many
_DIRECTIONS = 8  # k is chosen along this many, since a folder has few pictures for so many columns
_MAX_ON_A_SHEET = 48
_ACROSS = 8  # pictures on a contact sheet
_TILE, _MARGIN, _CAPTION, _HEADING = 144, 10, 20, 40


@dataclass(frozen=True, eq=False)
class Groups:
    """The result of `group`.

    Attributes
    ----------
    files : the pictures that were read
    labels : each one's group, with the largest as 0
    distances : each one's distance from its group's centre
    unreadable : for each other file, why it was left out
    """

    files: list[Path]
    labels: np.ndarray
    distances: np.ndarray
    unreadable: dict[Path, str]
    warnings: tuple[str, ...]

    @property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.labels)

    @property
    def summary(self) -> dict[str, Any]:
        return {
            "k": len(self.sizes),
            "pictures": len(self.files),
            "sizes": self.sizes.tolist(),
            "typical": [str(self.members(label)[0]) for label in range(len(self.sizes))],
            "unreadable": {str(file): reason for file, reason in self.unreadable.items()},
            "warnings": list(self.warnings),
        }

    def members(self, label: int) -> list[Path]:
        """A group's files, the most typical first."""
        places = np.flatnonzero(self.labels == label)
        return [self.files[at] for at in places[self.distances[places].argsort(kind="stable")]]

    def sheet(self, label: int) -> Image.Image:
        """A contact sheet. Of a large group it shows an even spread, from the most typical picture to the least."""
        members = self.members(label)
        shown = np.linspace(0, len(members) - 1, min(len(members), _MAX_ON_A_SHEET)).round().astype(int)
        title = f"Group {label}: {len(shown)} of {len(members):,}, from the most typical to the least"
        return contact_sheet(title, [members[at] for at in shown])


def group(
    pictures: StrPath | Iterable[StrPath], k: int | str = "auto", *, random_state: Any = 0, n_threads: int | None = None
) -> Groups:
    """Group the pictures in a folder and its subfolders, or the given files, by colour and texture.

    With k="auto", `choose_k` decides, and there is one group if it finds none. Files that cannot be read are listed
    in the result.
    """
    wanted = None if k == "auto" else whole_number("k", k)
    source: Any = pictures
    files = _files_in(Path(source)) if is_path(source) else [Path(file) for file in source]
    rng = generator(random_state)
    histograms, unreadable = _histograms(files, rng, n_threads)
    if not histograms:
        raise InputError(" ".join(["There is no picture that can be read.", *list(unreadable.values())[:1]]))
    read = [file for file in files if file in histograms]
    if wanted and wanted > len(read):
        raise InputError(f"Cannot make {wanted} groups of {len(read)} pictures. Lower k.")

    rows, notes = np.array([histograms[file] for file in read]), []
    with warnings.catch_warnings(action="ignore", category=FewerClustersWarning):  # The result says it.
        fit = fit_in_memory(rows, wanted or _chosen_k(rows, rng, n_threads), random_state=rng, n_threads=n_threads)
    if not wanted and len(fit.centers) == 1:
        notes.append("The pictures form no clearly separate groups. Give k to sort them all the same.")
    if wanted and len(fit.centers) < wanted:
        notes.append(f"Only {len(fit.centers)} of the pictures differ, so there are no more groups than that.")
    distances = np.sqrt(costs(rows, fit.centers, fit.labels, n_threads))
    return Groups(read, fit.labels, distances, dict(sorted(unreadable.items())), tuple(notes))


def _files_in(folder: Path) -> list[Path]:
    """Without hidden ones, and without the results of an earlier grouping."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds the pictures.")
    files: list[Path] = []
    # A folder that cannot be listed is named with the files that cannot be read.
    for place, folders, names in os.walk(folder, onerror=lambda error: files.append(Path(error.filename))):
        folders[:] = [name for name in folders if not name.startswith(".")]
        if LIST_NAME in names:
            names = [name for name in names if name not in (LIST_NAME, SUMMARY_NAME) and not SHEET_NAME.fullmatch(name)]
        files.extend(Path(place, name) for name in names if not name.startswith("."))
        files.extend(filter(Path.is_symlink, (Path(place, name) for name in folders)))  # Not followed, and so named.
    return sorted(files)


def _histograms(
    files: list[Path], rng: np.random.Generator, n_threads: int | None
) -> tuple[dict[Path, np.ndarray], dict[Path, str]]:
    words = VisualWords(_WORDS, stride=2, max_side=_SIDE, color_weight=2, random_state=rng, n_threads=n_threads)
    histograms: dict[Path, np.ndarray] = {}
    unreadable, waiting = {}, {}
    for done, at in enumerate(rng.permutation(len(files)), 1):
        progress.report("reading", done, len(files))
        try:
            waiting[files[at]] = _square_thumbnail(files[at])
        except InputError as error:
            unreadable[files[at]] = str(error)
        if waiting and (len(waiting) == _AT_ONCE or done == len(files)):
            if not histograms:
                with warnings.catch_warnings(action="ignore", category=FewerClustersWarning):  # Plain pictures.
                    words.fit(list(waiting.values()))
            histograms |= zip(waiting, words.transform(list(waiting.values())), strict=True)
            waiting = {}
    return histograms, unreadable


def _square_thumbnail(file: Path) -> np.ndarray:
    """All pictures are brought to one size, so that a small copy is like its original."""
    if file.exists() and not file.is_file():
        raise InputError(f"{file} is not a regular file, or is a folder that is closed or only linked.")
    return np.asarray(Image.fromarray(thumbnail(file, 2 * _SIDE)).resize((_SIDE, _SIDE)))


def _chosen_k(rows: np.ndarray, rng: np.random.Generator, n_threads: int | None) -> int:
    if len(rows) <= _DIRECTIONS or rows.shape[1] <= _DIRECTIONS or not np.ptp(rows, axis=0).any():
        return 1
    leading = PCA(_DIRECTIONS, svd_solver="covariance_eigh").fit_transform(rows.astype(np.float64))
    return choose_k(leading, random_state=rng, n_threads=n_threads).k


def contact_sheet(title: str, files: Sequence[Path]) -> Image.Image:
    # Pillow's own font has little beyond ASCII.
    face = str(package_files("matplotlib") / "mpl-data/fonts/ttf/DejaVuSans.ttf")
    large, small = ImageFont.truetype(face, 17), ImageFont.truetype(face, 11)
    across, down = _TILE + _MARGIN, _TILE + _CAPTION + _MARGIN
    width = max(min(len(files), _ACROSS) * across, round(large.getlength(title)) + _MARGIN) + _MARGIN
    sheet = Image.new("RGB", (width, _HEADING + -(-len(files) // _ACROSS) * down), "white")
    pen = ImageDraw.Draw(sheet)
    pen.text((_MARGIN, _MARGIN), title, "black", large)
    for at, file in enumerate(files):
        left, top = _MARGIN + at % _ACROSS * across, _HEADING + at // _ACROSS * down
        picture = Image.fromarray(thumbnail(file, _TILE))
        sheet.paste(picture, (left + (_TILE - picture.width) // 2, top + _TILE - picture.height))
        pen.text((left + _TILE // 2, top + _TILE + 4), _shorten(file.name, small), "black", small, anchor="ma")
    return sheet


def _shorten(name: str, font: ImageFont.FreeTypeFont) -> str:
    """Cut in the middle, since the names of a series differ at the end."""
    name = shown = "".join(letter if letter.isprintable() else "?" for letter in name)
    kept = len(name) // 2
    while font.getlength(shown) > _TILE:
        kept -= 1
        shown = f"{name[:kept]}…{name[len(name) - kept :]}"
    return shown
