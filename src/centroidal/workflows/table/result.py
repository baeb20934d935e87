"""The result of `segment`: clusters of a table's rows, which can be saved and applied to other tables."""

from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.estimators.storage import load, write_model
from centroidal.explain import Explanation, profile_frame
from centroidal.files import StrPath, atomic_write
from centroidal.metrics import Silhouette
from centroidal.report import fragment, page
from centroidal.rows.sphere import unit_rows
from centroidal.tables.io.spool import rows_of
from centroidal.tables.io.vectors import ARRAY_RESULTS
from centroidal.tables.io.writing import label_column, name_column
from centroidal.tables.parsing.options import ReadOptions
from centroidal.tables.transactions.recipe import PerOptions
from centroidal.workflows.table.model import Model, without_cells
from centroidal.workflows.table.predict import Assignment, Predictor, warned
from centroidal.workflows.table.resources import Resources
from centroidal.workflows.table.source import open_source


class ReportData(NamedTuple):
    """What a report shows of single rows and of the file. It is never saved."""

    explanation: Explanation | None = None
    widths: Silhouette | None = None
    title: str | None = None


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Clusters of a table's rows, with the preparation that led to them.

    Attributes
    ----------
    summary : dict
        The contents of summary.json.
    labels : ndarray of shape (n,)
        The cluster of every row of the table, or -1 where a row is noise or has no value. Empty in a loaded model.
        After an out-of-core fit it is mapped from a file that has no name, and goes with the array.
    previous : Assignment or None
        After a fit with `like`, what the old model makes of each row.
    noise : ndarray of shape (n,), or None
        Which rows have values, and yet are in no cluster.
    memberships : dict of ndarray
        From a mixture: each row's `probability` of its own cluster and, up to 20 clusters, `probability_of_0` and on.
    customers : DataFrame or None
        After a fit with `per`, the rows that were clustered: each customer's ID and measures, in the order of `labels`.
    """

    model: Model = field(repr=False)
    summary: dict[str, Any] = field(repr=False)
    labels: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32), repr=False)
    previous: Assignment | None = field(default=None, repr=False)
    report_data: ReportData = field(default_factory=ReportData, repr=False)
    noise: np.ndarray | None = field(default=None, repr=False)
    memberships: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    memory: str | int | None = field(default=None, repr=False)  # the budget of the fit, which is not saved
    customers: pl.DataFrame | None = field(default=None, repr=False)

    def __repr__(self) -> str:
        return f"Segmentation(k={self.k}, sizes={self.model.sizes})"

    @property
    def k(self) -> int:
        return self.model.k

    @property
    def names(self) -> list[str]:
        return [cluster["name"] for cluster in self.summary["explanation"]["clusters"]]

    @property
    def previous_labels(self) -> np.ndarray | None:
        return self.previous.labels if self.previous else None

    @property
    def prepared_centers(self) -> np.ndarray:
        return self.model.clusters.centers

    @property
    def centers(self) -> pl.DataFrame:
        """A row for each cluster, in the table's own units. A category is that of most rows, or else null."""
        return pl.DataFrame(self.model.preparation.in_own_units(self.prepared_centers, self.summary["columns"]))

    @property
    def profiles(self) -> pl.DataFrame:
        """A row for each cluster: its name, size and rule, then its typical values and its shares of categories."""
        return profile_frame(self.summary["explanation"])

    def to_frame(self, rows: slice = slice(None)) -> pl.DataFrame:
        """The columns that `fit` adds to the rows. The cluster is -1 for noise, and null where a row has no value."""
        clusters = label_column("cluster", rows_of(self.labels, rows))
        columns = [clusters if self.noise is None else clusters.set(pl.Series(self.noise[rows].copy()), -1)]
        columns.append(name_column(columns[0], self.names))
        columns += [pl.Series(name, values[rows], nan_to_null=True) for name, values in self.memberships.items()]
        if self.previous is not None:
            columns.append(self.previous.to_frame(rows)["cluster"].alias("previous_cluster"))
        return pl.DataFrame(columns)

    def report(self, path: StrPath) -> None:
        """Write the HTML report. That of a loaded model lacks the parts that show single rows."""
        explanation, widths, title = self.report_data
        with atomic_write(path) as file:
            file.write(page(self.summary, explanation, widths=widths, title=title).encode())

    def _repr_html_(self) -> str:
        return fragment(self.summary)

    def assign(
        self,
        table: Any,
        *,
        insist: bool = False,
        as_of: date | str | None = None,
        n_threads: int | None = None,
        memory: str | int | None = None,
        **read_options: Any,
    ) -> Assignment:
        """The cluster, distance and unusual-row flag of each row of a path or frame, and a summary of its drift.

        Columns match by name. One that is missing, emptied or plainly in another unit raises `InputError`, unless
        `insist` is set. `as_of`, a date or "fit", is the day from which dates are measured. By default it is the
        later of the fit's and the table's last day. A file that exceeds `memory`, by default that of the fit, is
        read in chunks. After a fit with `per`, lines of orders are first summed up in the same way.
        """
        memory = self.memory if memory is None else memory
        resources = None if memory is None else Resources.of(memory, n_threads)
        per = PerOptions(as_of=as_of, insist=insist, earlier=self.model.recipe, is_fit=False)
        with open_source(table, self.reading(ReadOptions(**read_options)), resources, per=per) as source:
            return Predictor(self.model, insist, as_of, n_threads).assign(source)

    def reading(self, options: ReadOptions) -> ReadOptions:
        """If vectors formed the clusters, an array's rows are such vectors."""
        return replace(options, vector_column=self.model.preparation.vectors)

    def to_arrays(self) -> dict[str, np.ndarray]:
        """By file name, what `centroidal fit` also writes for vectors."""
        if not self.model.preparation.vectors:
            return {}
        centers, is_cosine = self.prepared_centers, self.summary["method"]["options"].get("metric") == "cosine"
        return dict(zip(ARRAY_RESULTS, (unit_rows(centers)[0] if is_cosine else centers, self.labels), strict=True))

    def predict(self, table: Any, **options: Any) -> np.ndarray:
        """The labels of `assign`, with -1 for noise and rows with no value. Its warnings become `TableWarning`s."""
        return warned(self.assign(table, **options)).labels

    def save(self, path: StrPath) -> None:
        """Write the model, which `ct.load` and `centroidal predict` open.

        `summary["method"]["rows_held"]` says how many of the table's rows the method keeps in it.
        """
        write_model(path, "segmentation", self.model.to_saved() | {"summary": without_cells(self.summary)})

    @staticmethod
    def load(path: StrPath) -> "Segmentation":
        """Open a saved segmentation, and refuse any other kind of model."""
        if not isinstance(model := load(path), Segmentation):
            raise InputError(
                f"{path} does not say how to prepare a table. Use a model.json from centroidal fit on a table, not"
                " that of a bare fit, of documents or of a sparse matrix."
            )
        return model

    @classmethod
    def from_saved(cls, body: dict[str, Any]) -> Self:
        return cls(Model.from_saved(body), dict(body["summary"]))
