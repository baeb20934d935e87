"""The result of `segment`: clusters of a table's rows, which can be saved and applied to other tables."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any, Self

import numpy as np
import polars as pl

from centroidal.errors import InputError, caller_level
from centroidal.estimators.storage import load, write_model
from centroidal.explain import profile_frame
from centroidal.files import StrPath, atomic_write, check_ending, check_page_ending
from centroidal.report import fragment, page
from centroidal.rows.sphere import unit_rows
from centroidal.tables.io.reading import TableWarning
from centroidal.tables.io.spool import rows_of
from centroidal.tables.io.vectors import ARRAY_RESULTS
from centroidal.tables.io.writing import label_column, name_column
from centroidal.tables.parsing.options import ReadOptions
from centroidal.tables.transactions.recipe import PerOptions
from centroidal.wording import titled
from centroidal.workflows.table.merging import merge, numbers_after
from centroidal.workflows.table.model import Model, without_cells
from centroidal.workflows.table.naming import given_names, merged_names, with_names
from centroidal.workflows.table.predict import Assignment, Predictor, warned
from centroidal.workflows.table.presenting.drawing import part_to_draw
from centroidal.workflows.table.presenting.origin import StreamedFile, as_pandas
from centroidal.workflows.table.resources import Resources
from centroidal.workflows.table.source import MemorySource, open_source
from centroidal.workflows.table.summary import Findings, ReportData, summarise

_OF_THE_INPUT = ("lines", "columns", "preparation", "options", "reading", "warnings")  # keys that no merge changes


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
    findings: Findings | None = field(default=None, repr=False)  # the rows that `merged` describes. Never saved
    index: Any = field(default=None, repr=False)  # of a pandas frame that was clustered
    streamed: StreamedFile | None = field(default=None, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"findings": None}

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

    def to_pandas(self) -> Any:
        """`to_frame` as a pandas frame, to be joined to the input: it has a pandas input's index.

        After a fit with `per`, the index is the customers' ID.
        """
        if not len(self.labels):
            raise InputError("A saved model has no rows. Label some with its method assign.")
        return as_pandas(self.to_frame(), self.index, self.customers)

    def to_excel(self, path: StrPath, *, title: str | None = None) -> None:
        """Write a workbook of the summary, the profiles and the rows. That of a loaded model lacks the rows.

        What Excel cannot hold, such as the end of a very long text, is named in a `TableWarning`.
        """
        from centroidal.workflows.table.presenting.workbook import LabelledRows, check_room, write_workbook

        check_ending(path, "a workbook", [".xlsx"])
        shown = self.findings and self.findings.labelled.shown
        kept = MemorySource(shown.table) if shown and shown.population is None else None
        with self.streamed.reopened() if self.streamed else nullcontext(kept) as source:
            if source:
                check_room(source, "Write the columns of to_frame() as .csv or .parquet.")
            rows = LabelledRows.of(source, self.to_frame) if source else None
            notes = write_workbook(path, titled(self.summary, title), rows, self.report_data.title)
        for note in notes:
            warnings.warn(note, TableWarning, stacklevel=caller_level())

    def renamed(self, names: Mapping[int, str]) -> Self:
        """A copy in which these clusters have these names, as in `{0: "Loyal"}`."""
        return replace(self, summary=with_names(self.summary, names))

    def merged(self, *groups: Iterable[int]) -> Self:
        """A copy in which each group of clusters, such as `[2, 3]`, is one, and is judged and described as one.

        A group takes the place of its first cluster, and later clusters move up. Every row stays in its cluster.
        """
        into = numbers_after(groups, self.k)
        if self.findings is None:
            raise InputError(
                "A saved model has no rows to describe the merged cluster by. Merge the result of ct.segment, or run"
                " centroidal edit on the folder of results."
            )
        model, found = merge(self.model, self.findings, into)
        summary, report_data = summarise(found)
        # The comparisons with an earlier model and with other k hold only while the numbers stay.
        before = {key: value for key, value in self.summary.items() if key not in ("like", "range")}
        summary = before | summary | {key: before[key] for key in _OF_THE_INPUT if key in before}
        return replace(
            self,
            model=model,
            summary=with_names(summary, merged_names(given_names(self.summary), into)),
            labels=found.labelled.labels,
            report_data=report_data._replace(title=self.report_data.title),
            memberships=self.memberships and found.memberships(model),
            findings=found,
        )

    def report(self, path: StrPath, *, title: str | None = None) -> None:
        """Write the HTML report. That of a loaded model lacks the parts that show single rows."""
        check_page_ending(path)
        explanation, widths, file_name = self.report_data
        with atomic_write(path) as file:
            file.write(page(titled(self.summary, title), explanation, widths=widths, title=file_name).encode())

    def _for_plot(self, plot: str) -> Any:
        return part_to_draw(plot, self.model, self.names, self.findings, self.report_data.widths)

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
            return replace(Predictor(self.model, insist, as_of, n_threads).assign(source), names=self.names)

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

    def to_sql(
        self,
        table: str | Sequence[str],
        dialect: str = "duckdb",
        *,
        as_of: date | str | None = None,
        summed: bool = False,
        insist: bool = False,
    ) -> str:
        """One SELECT of every column of a database's `table`, plus the `cluster` and `cluster_name` of `predict`.

        `table` is a name such as "shop.customers", or a list of its parts. `dialect` is "duckdb", "postgres",
        "sqlite", "bigquery", "snowflake" or "spark". `as_of` is as in `assign`.

        After a fit with `per`, the table holds lines of orders, and the query gives a row for each customer. It fails
        if their period is far from the fit's in length, unless `insist` is set. With `summed`, the table has the
        customers' rows already.
        """
        from centroidal.workflows.sql.select import select_labels  # SQLGlot is slow to import.

        return select_labels(
            self.model, list(self.summary["columns"]), self.names, table, dialect, as_of, summed, insist
        )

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
