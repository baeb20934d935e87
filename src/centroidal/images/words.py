"""The bag of visual words (Csurka and others, 2004), pooled over grids (Lazebnik, Schmid and Ponce, 2006).

It describes texture, colour and rough layout. It does not know what a picture shows, and a trained network's
embeddings beat it wherever that matters.

Descriptors of small square patches: their pattern of light and dark, and their mean colour.

Patterns are normalised for contrast and whitened, as in Coates and Ng, "Learning feature representations with
k-means" (2012). They are not invariant to rotation or scale.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY
from itertools import groupby, islice
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from centroidal import progress
from centroidal.arguments import amount, generator, one_of, whole_number
from centroidal.engine.fit import fit_in_memory
from centroidal.engine.lloyd.predict import nearest
from centroidal.errors import InputError
from centroidal.estimators.base import decode_values, describe, with_parameters
from centroidal.estimators.storage import write_model
from centroidal.files import StrPath
from centroidal.images.reading import is_path, thumbnail
from centroidal.rows.checks import as_matrix, check_values

_SAMPLE_PER_WORD = 200
_MAX_SAMPLED_ITEMS = 2_000
_BATCH_ELEMENTS = 1 << 20

# Descriptors of shape (items, rows, columns), and the rows' positions, if they have any.
Batch = tuple[np.ndarray, np.ndarray | None]
COLOR_COLUMNS = 3

# Brightness, and how far blue and red lie from it, as in JPEG.
_YCC = np.array([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]], np.float32)
# Brightness changes with the light, and hue spans a smaller range, so hue is stretched more.
_COLOR_SCALES = np.array([1, 4, 4], np.float32) / 255
_NOISE = 8.0  # A pattern much fainter than this many levels of 255 counts as flat.
_FAINTEST_DIRECTION = 0.1  # as a share of the mean variance; whitening does not blow up fainter ones


@with_parameters
class VisualWords(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Turn each picture, or set of descriptors, into histograms of the words that k-means finds among their parts.

    Parameters
    ----------
    n_words : int
        The size of the vocabulary.
    input : {"pictures", "descriptors"}
        Pictures are paths, Pillow images or arrays, of any sizes. A set of descriptors is an array with a row for
        each, or a tuple of that and their (x, y) positions from 0 to 1, which grids above 1 need.
    grids : sequence of int
        Words are counted in each cell of each grid: (1, 2) is the whole picture and its quarters.
    patch_size, stride : int
        The side of a patch and the step between patches, in pixels.
    max_side : int
        Longer pictures are scaled down to this first.
    color_weight : float
        How much a patch's mean colour counts beside its pattern. 0 leaves it out.
    norm : {"hellinger", "l1", "none"}
        "none" gives counts, "l1" shares of their sum, and "hellinger" the square roots of those, for linear models.
    random_state : int, Generator, RandomState or None
    n_threads : int, optional

    Attributes
    ----------
    words_ : ndarray of shape (n_words, columns)
    whitening_ : ndarray of shape (columns, columns), or None for descriptors, which are taken as they are
    """

    n_words: int = 256
    _: KW_ONLY
    input: str = "pictures"
    grids: Sequence[int] = (1,)
    patch_size: int = 5
    stride: int = 1
    max_side: int = 128
    color_weight: float = 1.0
    norm: str = "hellinger"
    random_state: Any = 0
    n_threads: int | None = None

    def fit(self, X: Any, y: object = None) -> "VisualWords":
        """Learn the words from a sample of the patches or descriptors. `y` is ignored."""
        self._check_parameters()
        items, rng = _as_items(X), generator(self.random_state)
        chosen = np.sort(rng.permutation(len(items))[:_MAX_SAMPLED_ITEMS])
        share = -(-_SAMPLE_PER_WORD * self.n_words // len(chosen))
        parts = [
            rows[rng.permutation(len(rows))[:share]]
            for batch, _ in self._batches((at, items[at]) for at in chosen)
            for rows in batch
            if len(rows)
        ]
        if len(widths := {part.shape[1] for part in parts}) > 1:
            raise InputError(f"The descriptors have {min(widths)} to {max(widths)} columns. Give all the same number.")
        if (count := sum(map(len, parts))) < self.n_words:
            raise InputError(f"There are {count} patches or descriptors for {self.n_words} words. Lower n_words.")
        sample = np.concatenate(parts)
        self.whitening_ = whitening(sample, self.color_weight) if self.input == "pictures" else None
        fit = fit_in_memory(
            self._whiten(sample), self.n_words, effort="quick", random_state=rng, n_threads=self.n_threads
        )
        self.words_ = fit.centers
        return self

    def transform(self, X: Any) -> np.ndarray:
        """A float32 row for each item. Its columns run by grid, then by cell in reading order, then by word."""
        check_is_fitted(self)
        self._check_parameters()
        items, done = _as_items(X), 0
        histograms = np.zeros((len(items), self._n_features_out), np.float32)
        for batch, positions in self._batches(enumerate(items)):
            if batch.size:
                words = nearest(self._whiten(batch.reshape(-1, batch.shape[2])), self.words_, self.n_threads)
                histograms[done : done + len(batch)] = self._pool(words.reshape(batch.shape[:2]), positions)
            done += len(batch)
            progress.report("counting words", done, len(items))
        return histograms

    def save(self, path: StrPath) -> None:
        """Write the model as plain JSON, which `centroidal.load` opens."""
        check_is_fitted(self)
        write_model(path, "visual_words", describe(self, ("words_", "whitening_")))

    @classmethod
    def from_saved(cls, body: dict[str, Any]) -> "VisualWords":
        parameters, fitted = decode_values(body["parameters"]), decode_values(body["fitted"])
        model = cls(**parameters).set_params(grids=tuple(parameters["grids"].tolist()))
        model._check_parameters()
        model.words_, model.whitening_ = as_matrix(fitted["words_"], "words_"), fitted["whitening_"]
        return model

    def _check_parameters(self) -> None:
        one_of("input", self.input, ("pictures", "descriptors"))
        one_of("norm", self.norm, ("hellinger", "l1", "none"))
        amount("color_weight", self.color_weight)
        for name in ("n_words", "patch_size", "stride", "max_side"):
            whole_number(name, getattr(self, name))
        if np.ndim(self.grids) != 1 or not len(self.grids):
            raise InputError(f"grids must list the cells along each grid's side, such as (1, 2), not {self.grids!r}.")
        for side in self.grids:
            whole_number("Each of grids", side)

    def _batches(self, numbered: Iterable[tuple[int, Any]]) -> Iterator[Batch]:
        if self.input == "descriptors":
            yield from (_descriptor_set(at, item, max(self.grids) > 1) for at, item in numbered)
            return
        for shape, alike in groupby((thumbnail(item, self.max_side) for _, item in numbered), np.shape):
            at_once = 1 + _BATCH_ELEMENTS * self.stride**2 // (shape[0] * shape[1] * self.patch_size**2)
            while pictures := list(islice(alike, at_once)):
                yield describe_patches(np.stack(pictures), self.patch_size, self.stride)

    def _whiten(self, rows: np.ndarray) -> np.ndarray:
        return rows if self.whitening_ is None else rows @ self.whitening_

    def _pool(self, words: np.ndarray, positions: np.ndarray | None) -> np.ndarray:
        counts, k = [], len(self.words_)
        for side in self.grids:
            x, y = (0, 0) if positions is None else np.minimum(positions * side, side - 1).astype(np.intp).T
            cells = (np.arange(len(words))[:, None] * side + y) * side + x
            tally = np.bincount((cells * k + words).ravel(), minlength=len(words) * side * side * k)
            counts.append(tally.reshape(len(words), -1))
        histograms = np.hstack(counts, dtype=np.float32)
        if self.norm != "none":
            histograms /= words.shape[1] * len(self.grids)
        return np.sqrt(histograms) if self.norm == "hellinger" else histograms

    @property
    def _n_features_out(self) -> int:
        return len(self.words_) * sum(side * side for side in self.grids)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


def _as_items(X: Any) -> list[Any]:
    if getattr(X, "ndim", None) == 2 or hasattr(X, "columns"):
        raise InputError(
            "X is a table, but must hold a picture or a set of descriptors for each item. Reshape flattened pictures "
            "to (n, height, width), or give the one column that holds paths."
        )
    if is_path(X) or not hasattr(X, "__len__") or not len(X):
        raise InputError("X must be a list or an array of one or more pictures, or of sets of descriptors.")
    return list(X)


def _descriptor_set(at: int, item: Any, needs_positions: bool) -> Batch:
    is_pair = isinstance(item, tuple) and len(item) == 2 and (item[0] is None or np.ndim(item[0]) == 2)
    rows, positions = item if is_pair else (item, None)
    if rows is None or not np.size(rows):  # A detector found nothing in this picture.
        return np.empty((1, 0, 0)), None
    rows = as_matrix(rows, f"X[{at}]")
    check_values(rows, f"X[{at}]")
    if not needs_positions:
        return rows[None], None
    positions = np.asarray(positions, np.float64)
    if positions.shape != (len(rows), 2) or not 0 <= positions.min() <= positions.max() <= 1:
        raise InputError(
            f"Grids above 1 need X[{at}] as a tuple of its descriptors and an (x, y) from 0 to 1 for each of them."
        )
    return rows[None], positions


def describe_patches(pictures: np.ndarray, size: int, stride: int) -> tuple[np.ndarray, np.ndarray]:
    """Descriptors (pictures, patches, columns) of 8-bit pictures of one shape, and each patch's (x, y) in 0 to 1."""
    lacking = [(0, max(0, size - length)) for length in pictures.shape[1:3]]
    values = np.pad(pictures, [(0, 0), *lacking, (0, 0)][: pictures.ndim], "edge").astype(np.float32)
    planes = [values] if values.ndim == 3 else list(np.moveaxis(values @ _YCC.T, -1, 0))
    windows = [sliding_window_view(plane, (size, size), (1, 2))[:, ::stride, ::stride] for plane in planes]
    count, down, across = windows[0].shape[:3]

    descriptors = np.zeros((count, down * across, size * size + COLOR_COLUMNS), np.float32)
    pattern, color = descriptors[..., :-COLOR_COLUMNS], descriptors[..., -COLOR_COLUMNS:]
    for channel, window in enumerate(windows):
        color[..., channel] = np.einsum("nyxij->nyx", window).reshape(count, -1) / size**2
    centered = windows[0].reshape(pattern.shape) - color[..., :1]
    contrast = np.sqrt(np.einsum("npc,npc->np", centered, centered) + np.float32(_NOISE * size) ** 2)
    np.divide(centered, contrast[..., None], out=pattern)
    color *= _COLOR_SCALES

    y, x = np.mgrid[:down, :across].reshape(2, -1)
    return descriptors, np.column_stack([(x + 0.5) / across, (y + 0.5) / down])


def whitening(descriptors: np.ndarray, color_weight: float) -> np.ndarray:
    """The matrix that evens out the patterns' variance over all directions, keeps their total, and weighs colour."""
    patterns = descriptors[:, :-COLOR_COLUMNS].astype(np.float64)
    variances, directions = np.linalg.eigh(patterns.T @ patterns / len(patterns))
    matrix = np.diag(np.full(descriptors.shape[1], float(color_weight)))
    gains = np.ones(len(variances))
    if variances.sum() > 0:
        gains = (variances + _FAINTEST_DIRECTION * variances.mean()) ** -0.5
        gains *= np.sqrt(variances.sum() / (variances @ gains**2))
    matrix[:-COLOR_COLUMNS, :-COLOR_COLUMNS] = directions * gains @ directions.T
    return matrix.astype(np.float32)
