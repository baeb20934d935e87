"""A new fit that follows an old one: the same choices of columns and the same cluster numbers."""

from dataclasses import replace
from typing import Any

import numpy as np

from centroidal.errors import InputError
from centroidal.methods.registry import Trait, has_trait
from centroidal.tables.cells.table import Table
from centroidal.tables.features.options import ColumnOptions
from centroidal.workflows.methods.fitted import Merged
from centroidal.workflows.methods.fitting import Fitted
from centroidal.workflows.table.model import Model


def inherit_options(options: ColumnOptions, old_summary: dict[str, Any], table: Table) -> ColumnOptions:
    """The options, completed by those of the old fit for every column that they leave open and the table still has."""

    def here(name: str) -> str | None:
        try:
            return table.find(name)
        except InputError:
            return None

    options, old = options.spelled_as(table.names), old_summary["options"]
    claimed = {None, options.weight, options.truth, *options.ignore, *options.describe, *(options.columns or ())}

    def unclaimed(names: list[str]) -> list[str]:
        return [name for name in map(here, names) if name is not None and name not in claimed]

    columns = options.columns
    if columns is None and old["columns"] is not None:
        columns = unclaimed(old["columns"])

    def settings(key: str) -> dict[str, Any]:
        """Those of the old fit hold for the columns that may still form the clusters."""
        is_open = {*table.names} - claimed if columns is None else {*columns}
        return {here(name): value for name, value in old.get(key, {}).items() if here(name) in is_open} | getattr(
            options, key
        )

    given = options.roles  # A new role replaces what was said of the old one.
    return replace(
        options,
        columns=columns,
        # A class that the old fit was judged by must not now form the clusters.
        ignore=[*options.ignore, *unclaimed([*old["ignore"], *filter(None, [old["truth"]])])],
        describe=[*options.describe, *unclaimed(old["describe"])],
        unasked=unclaimed(old.get("unasked", [])),
        weight=options.weight or next(iter(unclaimed([old["weight"]] if old["weight"] else [])), None),
        label=options.label or (here(old["label"]) if old.get("label") else None),
        roles=settings("roles"),
        transforms=settings("transforms"),
        importance=settings("importance"),
        order={name: own for name, own in settings("order").items() if name not in given or name in options.order},
        period={name: own for name, own in settings("period").items() if name not in given or name in options.period},
        scale=old["scale"] if options.scale == "auto" else options.scale,
        gaps=old["gaps"] if options.gaps == "auto" else options.gaps,
    )


def merges_like(old: Model, fitted: Fitted) -> np.ndarray | None:
    """The merges of the old model, if the new fit has as many clusters as it had before them."""
    clusters = old.clusters
    return (
        clusters.into if isinstance(clusters, Merged) and len(clusters.into) == len(fitted.clusters.centers) else None
    )


def renumber_like(
    fitted: Fitted,
    rows: np.ndarray,
    old_labels: np.ndarray,
    old_k: int,
    n_threads: int | None,
    merges: np.ndarray | None,
) -> Fitted:
    """Give the clusters the numbers under which most rows keep their old one, after the `merges` if any."""
    from scipy.optimize import linear_sum_assignment  # Slow to import, and seldom needed.

    k = len(fitted.clusters.centers)
    shared = moves(old_labels, fitted.labels, max(old_k, k), k)[:k].astype(np.float64)
    # Clusters beyond the old ones keep their order, the largest first.
    shared[old_k:] += np.outer(np.arange(old_k, k), np.arange(k)) / (k**3 + 1)
    order = linear_sum_assignment(shared if merges is None else shared[merges], maximize=True)[1]
    clusters = fitted.clusters.reordered(order)
    if has_trait(clusters.method, Trait.CONSTRAINED):
        return fitted._replace(clusters=clusters, labels=order.argsort().astype(np.int32)[fitted.labels])
    # Labelled afresh, because ties go to the lower number.
    return fitted._replace(clusters=clusters, labels=clusters.label(rows, n_threads))


def moves(old_labels: np.ndarray, labels: np.ndarray, old_k: int, k: int) -> np.ndarray:
    """How many rows of each old cluster are in each new one."""
    both = (old_labels >= 0) & (labels >= 0)
    return np.bincount(old_labels[both].astype(np.int64) * k + labels[both], minlength=old_k * k).reshape(old_k, k)
