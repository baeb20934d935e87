"""The result of `topics`: groups of documents, which can be saved and applied to other documents."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import polars as pl

from centroidal.engine.lloyd.query import MemoryQuery
from centroidal.errors import InputError
from centroidal.estimators.storage import decode_array, encode_array, write_model
from centroidal.files import StrPath, atomic_write, check_page_ending
from centroidal.report.topics import Excerpt, topics_page
from centroidal.tables.io.writing import label_column, name_column
from centroidal.tables.parsing.options import ReadOptions
from centroidal.text.vocabulary import Vocabulary
from centroidal.text.words import SPLITTINGS
from centroidal.workflows.documents.reading import Documents, open_documents
from centroidal.workflows.table.labels import UNLABELLED
from centroidal.workflows.table.model import without_cells
from centroidal.workflows.table.predict import Assignment, warned


@dataclass(frozen=True, eq=False, repr=False)
class Topics:
    """Documents grouped by the words that they use.

    Attributes
    ----------
    centers : ndarray of shape (k, words)
        Of length 1, with a column for each of `vocabulary.words`.
    usual_distance : float
        99% of the fit's documents were within this cosine distance of the rest of their topic.
    summary : dict
        The contents of summary.json.
    labels : ndarray of shape (n,)
        The topic of every document, or -1 where one has no known word. Empty in a loaded model.
    excerpts : list of lists, or None
        Each topic's typical documents, with passages only if the fit had a `label`. Like `title`, it is never saved.
    """

    vocabulary: Vocabulary
    centers: np.ndarray
    usual_distance: float
    summary: dict[str, Any]
    labels: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    excerpts: list[list[Excerpt]] | None = None
    title: str | None = None

    def __repr__(self) -> str:
        return f"Topics(k={self.k}, sizes={self.summary['sizes']})"

    @property
    def k(self) -> int:
        return len(self.centers)

    @property
    def names(self) -> list[str]:
        return [topic["name"] for topic in self.summary["topics"]]

    @property
    def terms(self) -> list[list[str]]:
        """The words that set each topic apart, strongest first."""
        return [[term["term"] for term in topic["terms"]] for topic in self.summary["topics"]]

    def to_frame(self, rows: slice = slice(None)) -> pl.DataFrame:
        """The columns that `centroidal fit` adds to the rows."""
        clusters = label_column("cluster", self.labels[rows])
        return pl.DataFrame([clusters, name_column(clusters, self.names)])

    def report(self, path: StrPath) -> None:
        """Write the HTML report. It names and quotes documents only after a fit with a `label`."""
        check_page_ending(path)
        with atomic_write(path) as file:
            file.write(topics_page(self.summary, self.excerpts, self.title).encode())

    def assign(
        self, documents: Any, *, text: str | None = None, n_threads: int | None = None, **read_options: Any
    ) -> Assignment:
        """Each document's topic, its cosine distance from the centre, and whether that is unusually far.

        `documents` is as in `topics`. A table's `text` column is by default that of the fit.
        """
        if not isinstance(documents, Documents):
            documents = open_documents(documents, text, ReadOptions(**read_options), self.summary["text"])
        rows = self.vocabulary.rows(documents.texts)
        has_words = np.diff(rows.indptr) > 0
        labels, distances = np.full(len(has_words), UNLABELLED, np.int32), np.full(len(has_words), np.nan)
        if has_words.any():
            query = MemoryQuery(rows[has_words], self.centers, "cosine", n_threads=n_threads)
            labels[has_words] = query.nearest()
            distances[has_words] = query.costs(labels[has_words])
        unusual = distances > self.usual_distance + 1e-9
        summary = {
            "k": self.k,
            "rows": int(has_words.sum()),
            "unlabelled": int((~has_words).sum()),
            "sizes": np.bincount(labels[has_words], minlength=self.k).tolist(),
            "fitted_sizes": self.summary["sizes"],
            "unusual": int(unusual.sum()),
            "warnings": list(documents.notes),
        }
        return Assignment(labels, distances, unusual, summary, names=self.names)

    def predict(self, documents: Any, **options: Any) -> np.ndarray:
        """The labels of `assign`, with -1 where no word is known. What could not be read is a `TableWarning`."""
        return warned(self.assign(documents, **options)).labels

    def save(self, path: StrPath) -> None:
        """Write the model, which `ct.load` and `centroidal predict` open. It holds words, but no document."""
        body = {
            "words": self.vocabulary.words,
            "splitting": self.vocabulary.splitting,
            "idf": encode_array(self.vocabulary.idf),
            "boilerplate": self.vocabulary.boilerplate,
            "centers": encode_array(self.centers),
            "usual_distance": self.usual_distance,
            "summary": without_cells(self.summary),
        }
        write_model(path, "topics", body)

    @classmethod
    def from_saved(cls, body: dict[str, Any]) -> Self:
        words, hashes = (pl.Series(body[key], dtype=pl.String).to_list() for key in ("words", "boilerplate"))
        idf, centers, summary = decode_array(body["idf"]), decode_array(body["centers"]), dict(body["summary"])
        if idf.shape != (len(set(words)),) or centers.shape != (len(summary["topics"]), len(words)):
            raise InputError("its words, weights and centres do not belong together")
        if (splitting := body.get("splitting", "pairs")) not in SPLITTINGS:
            raise InputError("it splits words in an unknown way")
        return cls(Vocabulary(words, idf, hashes, splitting), centers, float(body["usual_distance"]), summary)
