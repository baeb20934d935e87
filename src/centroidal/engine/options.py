"""The options of a fit, checked once."""

from dataclasses import dataclass
from typing import Any

from centroidal.arguments import finite_number, one_of, whole_number
from centroidal.errors import InputError
from centroidal.rows.base import Shaped

ALGORITHMS = ("auto", "lloyd", "elkan")
EFFORTS = ("auto", "plain", "quick", "quick-balanced", "thorough")
QUICK_EFFORTS = ("quick", "quick-balanced")
SEEDINGS = ("k-means++", "plain-k-means++", "random", "box")
ON_EMPTY = ("reseed", "drop")
METRICS = ("euclidean", "cosine")
MISSING = ("error", "ignore")

_QUICK_PASSES, _QUICK_GAIN = 12, 3e-4
_OVERSHOT_PASSES, _OVERSHOOT = 10, 0.8  # they end lower than a dozen plain ones


def gives_centers(init: Any) -> bool:
    """Whether `init` is the starting centres themselves, and not a way to find them."""
    return not isinstance(init, str) and not callable(init)


def start_count(n_init: Any, init: Any, effort: str) -> int:
    if isinstance(init, str):
        one_of("init", init, SEEDINGS)
    if isinstance(n_init, str):
        one_of("n_init", n_init, ["auto"])
        return 10 if effort == "plain" else 1
    return whole_number("n_init", n_init)


def geometry(metric: Any, missing: Any) -> tuple[bool, bool]:
    """Whether rows are directions, and whether missing values are ignored."""
    spherical = one_of("metric", metric, METRICS) == "cosine"
    ignores_missing = one_of("missing", missing, MISSING) == "ignore"
    if spherical and ignores_missing:
        raise InputError(
            'metric="cosine" does not go with missing="ignore": an incomplete row has no known direction. Impute the '
            'missing values, or use metric="euclidean".'
        )
    return spherical, ignores_missing


@dataclass(frozen=True)
class LloydOptions:
    max_iter: int = 300
    tol: float = 1e-4
    inertia_tol: float = 0.0
    algorithm: str = "auto"
    on_empty: str = "reseed"
    record_centers: bool = False

    def __post_init__(self) -> None:
        whole_number("max_iter", self.max_iter)
        one_of("algorithm", self.algorithm, ALGORITHMS)
        one_of("on_empty", self.on_empty, ON_EMPTY)
        finite_number("tol", self.tol)
        finite_number("inertia_tol", self.inertia_tol)


@dataclass(frozen=True)
class PassOptions(LloydOptions):
    """With what an effort adds."""

    overshoot: float = 0.0  # between passes, centres go this share of their step past the means


@dataclass(frozen=True)
class KMeansOptions(LloydOptions):
    """The options of `kmeans` that decide its result."""

    init: Any = "k-means++"
    n_init: int | str = "auto"
    effort: str = "auto"
    metric: str = "euclidean"
    missing: str = "error"
    random_state: Any = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        start_count(self.n_init, self.init, one_of("effort", self.effort, EFFORTS))
        geometry(self.metric, self.missing)

    @property
    def n_starts(self) -> int:
        return start_count(self.n_init, self.init, self.effort)

    @property
    def has_centers(self) -> bool:
        return gives_centers(self.init)

    def solves_exactly(self, rows: Shaped) -> bool:
        is_line = rows.shape[1] == 1 and not rows.spherical
        return is_line and not self.has_centers and self.effort in ("auto", "thorough")

    def for_passes(self) -> PassOptions:
        max_iter, gain, overshoot = self.max_iter, self.inertia_tol, 0.0
        if self.effort in QUICK_EFFORTS and not self.has_centers:
            max_iter, gain = min(max_iter, _QUICK_PASSES), max(gain, _QUICK_GAIN)
            if self.metric == "euclidean" and self.on_empty == "reseed":
                max_iter, overshoot = min(max_iter, _OVERSHOT_PASSES), _OVERSHOOT
        return PassOptions(max_iter, self.tol, gain, self.algorithm, self.on_empty, self.record_centers, overshoot)
