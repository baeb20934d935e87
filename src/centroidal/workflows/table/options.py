"""The arguments of `segment` that concern the fit, checked once."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from centroidal.arguments import one_of
from centroidal.engine.options import EFFORTS
from centroidal.errors import InputError
from centroidal.methods.registry import (
    DEFAULT_METHOD,
    METHODS,
    Method,
    Trait,
    method_options,
    methods_taking,
    methods_under,
    methods_with,
)
from centroidal.tables.features.options import ColumnOptions
from centroidal.wording import option

SIZE_LIMITS, WEIGHT_LIMITS = ("size_min", "size_max"), ("weight_min", "weight_max")
MAX_RANGE_LENGTH = 10
MAX_RANGE_K = 30


@dataclass(frozen=True)
class FitOptions:
    k: int | None  # None is "auto"
    effort: str = "auto"
    random_state: int = 0
    n_threads: int | None = None
    method: str = DEFAULT_METHOD
    settings: Mapping[str, Any] = field(default_factory=dict)  # those of the method's own options that were given
    ks: tuple[int, ...] = ()  # a range to compare. Until one of them is picked, `k` is the highest
    is_trial: bool = False  # whether the fit is only compared, and so keeps no checkpoint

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
            method, replaced = old["name"], [] if k is None else _replacing_k(old["options"])
            given = {name: value for name, value in old["options"].items() if name not in replaced} | given
        ks = _checked_range(k) if isinstance(k, range) else ()
        count = ks[-1] if ks else cluster_count(k)
        options = cls(count, effort, random_state, n_threads, method or DEFAULT_METHOD, given, ks if ks[1:] else ())
        if old_summary and k is None and options.takes_k:
            return replace(options, k=sum(map(len, old_summary["method"].get("merged", ()))) or old_summary["k"])
        return options

    def __post_init__(self) -> None:
        one_of(option("effort"), self.effort, EFFORTS)
        one_of(option("method"), self.method, tuple(METHODS))
        for name, value in self.settings.items():
            self._require(option(name), methods_taking(name))
            method_options()[name].check(value)
        self._require(option("metric", self.metric), methods_under(self.metric))
        if self.effort != "auto":
            self._require(option("effort"), methods_with(Trait.BASELINE))
        method, k = option("method", self.method), option("k")
        if self.k is not None and (others := _replacing_k(self.settings)):
            raise InputError(f"{k} and {option(others[0])} both decide the number of clusters. Give one of them.")
        if self.k is not None and not self.takes_k:
            raise InputError(f"{method} finds the number of clusters itself. Leave out {k}.")
        if self.has(Trait.CONSTRAINED) and not self.settings:
            wanted = ", ".join(option(own.name) for own in self.entry.options)
            raise InputError(f"{method} needs a constraint. Give one or more of {wanted}.")

    def _require(self, given: str, methods: list[str]) -> None:
        if self.method not in methods:
            others = " or ".join(option("method", name) for name in methods)
            raise InputError(
                f"{given} does not apply to {option('method', self.method)}. Leave it out, or use {others}."
            )

    @property
    def entry(self) -> Method:
        return METHODS[self.method]

    def has(self, trait: Trait) -> bool:
        return trait in self.entry.traits

    @property
    def running(self) -> dict[str, Any]:
        """The keywords that nearly every function of the library takes."""
        return {"random_state": self.random_state, "n_threads": self.n_threads}

    @property
    def metric(self) -> str:
        return str(self.settings.get("metric", "euclidean"))

    @property
    def is_plain(self) -> bool:
        return self.has(Trait.BASELINE) and self.metric == "euclidean"

    @property
    def takes_k(self) -> bool:
        return self.has(Trait.TAKES_K) and not _replacing_k(self.settings)

    @property
    def fixes_numbers(self) -> bool:
        """Whether a constraint speaks of a cluster by its number."""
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
            gower = methods_under("gower")[0]
            raise InputError(
                f"{option('gaps', 'ignore')} needs k-means with the Euclidean metric, or {option('method', gower)}"
                f" {option('metric', 'gower')}. For any other method, leave it out, or give {option('gaps', 'mean')}."
            )
        # A direction is taken from zero, which standardising would move.
        return replace(options, scale="none") if self.metric == "cosine" and options.scale == "auto" else options

    def to_saved(self) -> dict[str, Any]:
        known = method_options()
        return {name: np.asarray(value).tolist() for name, value in self.settings.items() if known[name].is_saved}


def _replacing_k(settings: Mapping[str, Any]) -> list[str]:
    return [name for name, own in method_options().items() if own.replaces_k and name in settings]


def _checked_range(ks: range) -> tuple[int, ...]:
    if not ks or ks.step < 0 or ks.start < 1:
        raise InputError("A range of k must run from low to high, and start at 1 or more.")
    if ks[MAX_RANGE_LENGTH:] or ks[-1] > MAX_RANGE_K:
        raise InputError(
            f"A range may have at most {MAX_RANGE_LENGTH} values of k, up to {MAX_RANGE_K}, as each is fitted and"
            " described. Narrow it. To score many k, use choose-k (in Python, choose_k)."
        )
    return tuple(ks)


def cluster_count(k: Any) -> int | None:
    if k is None or (isinstance(k, str) and k == "auto"):
        return None
    if isinstance(k, bool) or not isinstance(k, int | np.integer) or k < 1:
        raise InputError(f'k must be "auto" or a whole number of 1 or more, not {k!r}.')
    return int(k)
