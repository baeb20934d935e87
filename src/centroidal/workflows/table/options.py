"""The arguments of `segment` that concern the fit, checked once."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from centroidal.arguments import one_of, whole_number
from centroidal.engine.options import EFFORTS
from centroidal.errors import InputError
from centroidal.tables.features.options import ColumnOptions
from centroidal.wording import option

# For each method, its own options.
METHODS: dict[str, tuple[str, ...]] = {
    "kmeans": ("metric",),
    "bisecting": ("split",),
    "minibatch": ("batch_size",),
    "medoids": ("metric",),
    "trimmed": ("trim",),
    "constrained": ("size_min", "size_max", "weight_min", "weight_max", "must_link", "cannot_link", "known_labels"),
    "gmm": ("covariance",),
    "dbscan": ("radius", "min_samples"),
    "hdbscan": ("min_cluster_size", "min_samples"),
    "hierarchical": ("linkage", "height"),
}
SIZE_LIMITS, WEIGHT_LIMITS = ("size_min", "size_max"), ("weight_min", "weight_max")
SETTINGS = tuple(dict.fromkeys(name for names in METHODS.values() for name in names))
OF_ANY_SHAPE = ("gmm", "dbscan", "hdbscan", "hierarchical")
_ABOUT_ROWS = ("must_link", "cannot_link", "known_labels")  # They may quote IDs, and hold for one table only.
_WORDS = {
    "metric": ("euclidean", "cosine", "manhattan", "gower"),
    "split": ("gain", "inertia", "size", "random"),
    "covariance": ("full", "tied", "diag", "spherical"),
    "linkage": ("ward", "average", "complete", "single"),
}
_LEAST = {"batch_size": 1, "min_samples": 1, "min_cluster_size": 2}


@dataclass(frozen=True)
class FitOptions:
    k: int | None  # None is "auto"
    effort: str = "auto"
    random_state: int = 0
    n_threads: int | None = None
    method: str = "kmeans"
    settings: Mapping[str, Any] = field(default_factory=dict)  # those of the method's own options that were given

    @classmethod
    def of(
        cls,
        k: Any,
        effort: str,
        random_state: int,
        n_threads: int | None,
        method: str | None,
        settings: Mapping[str, Any],
        old_summary: dict[str, Any] | None = None,
    ) -> Self:
        """What is None is left open: it follows the old fit if there is one, and otherwise takes its default."""
        given = {name: value for name, value in settings.items() if value is not None}
        if old_summary and method in (None, (old := old_summary["method"])["name"]):
            method = old["name"]
            given = {name: value for name, value in old["options"].items() if name != "height" or k is None} | given
        options = cls(cluster_count(k), effort, random_state, n_threads, method or "kmeans", given)
        return replace(options, k=old_summary["k"]) if old_summary and k is None and options.takes_k else options

    def __post_init__(self) -> None:
        one_of(option("effort"), self.effort, EFFORTS)
        one_of(option("method"), self.method, tuple(METHODS))
        for name, value in self.settings.items():
            if name not in METHODS[self.method]:
                self._refuse(option(name), [method for method, own in METHODS.items() if name in own])
            _check_value(name, value)
        if self.metric in ("manhattan", "gower") and self.method != "medoids":
            self._refuse(option("metric", self.metric), ["medoids"])
        if self.effort != "auto" and self.method != "kmeans":
            self._refuse(option("effort"), ["kmeans"])
        if self.k is not None and self.method == "hierarchical" and not self.takes_k:
            raise InputError(f"{option('k')} and {option('height')} both say where to cut the tree. Give one of them.")
        if self.k is not None and not self.takes_k:
            raise InputError(
                f"{option('method', self.method)} finds the number of clusters itself. Leave out {option('k')}."
            )
        if self.method == "constrained" and not self.settings:
            wanted = ", ".join(map(option, METHODS["constrained"]))
            raise InputError(f"{option('method', 'constrained')} needs a demand. Give one or more of {wanted}.")

    def _refuse(self, given: str, methods: list[str]) -> None:
        raise InputError(
            f"{given} does not apply to {option('method', self.method)}. Leave it out, or use"
            f" {' or '.join(option('method', own) for own in methods)}."
        )

    @property
    def metric(self) -> str:
        return str(self.settings.get("metric", "euclidean"))

    @property
    def is_plain(self) -> bool:
        return self.method == "kmeans" and self.metric == "euclidean"

    @property
    def takes_k(self) -> bool:
        return self.method not in ("dbscan", "hdbscan") and "height" not in self.settings

    @property
    def fixes_numbers(self) -> bool:
        """Whether a demand speaks of a cluster by its number."""
        sizes = (self.settings.get(name) for name in (*SIZE_LIMITS, *WEIGHT_LIMITS))
        return "known_labels" in self.settings or any(map(np.iterable, sizes))

    def preparing(self, options: ColumnOptions) -> ColumnOptions:
        """The preparation that the method and its metric need."""
        if options.weight is None and (limits := [name for name in WEIGHT_LIMITS if name in self.settings]):
            raise InputError(
                f"{option(limits[0])} needs {option('weight')}. To limit rows, give {option('size_min')} or"
                f" {option('size_max')}."
            )
        if self.metric == "gower":
            if options.importance:
                raise InputError(
                    f"{option('importance')} does not apply to {option('metric', 'gower')}, under which all columns"
                    " count alike."
                )
            return replace(options, gaps="ignore") if options.gaps == "auto" else options
        if options.gaps == "ignore" and not self.is_plain:
            raise InputError(
                f"{option('gaps', 'ignore')} needs k-means with the Euclidean metric, or {option('method', 'medoids')}"
                f" {option('metric', 'gower')}. For any other method, leave it out, or give {option('gaps', 'mean')}."
            )
        # A direction is taken from zero, which standardising would move.
        return replace(options, scale="none") if self.metric == "cosine" and options.scale == "auto" else options

    def to_saved(self) -> dict[str, Any]:
        return {name: np.asarray(value).tolist() for name, value in self.settings.items() if name not in _ABOUT_ROWS}


def _check_value(name: str, value: Any) -> None:
    number = float(value) if isinstance(value, Real) else math.nan
    if name in _WORDS:
        one_of(option(name), value, _WORDS[name])
    elif name in _LEAST:
        whole_number(option(name), value, _LEAST[name])
    elif name == "trim" and not 0 <= number < 1:
        raise InputError(f"{option('trim')} must be a share from 0 to below 1, such as 0.05, not {value!r}.")
    elif name in ("radius", "height") and not 0 < number < math.inf:
        raise InputError(f"{option(name)} must be a number above 0, in prepared units, not {value!r}.")


def cluster_count(k: Any) -> int | None:
    if k is None or (isinstance(k, str) and k == "auto"):
        return None
    if isinstance(k, bool) or not isinstance(k, int | np.integer) or k < 1:
        raise InputError(f'k must be "auto" or a whole number of 1 or more, not {k!r}.')
    return int(k)
