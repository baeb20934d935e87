"""The options of a fit, checked once."""

from dataclasses import dataclass
from typing import Any

from centroidal.arguments import finite_number, one_of, whole_number
from centroidal.errors import InputError

ALGORITHMS = ("auto", "lloyd", "elkan")
EFFORTS = ("auto", "plain", "quick", "thorough")
SEEDINGS = ("k-means++", "plain-k-means++", "random", "box")
ON_EMPTY = ("reseed", "drop")
METRICS = ("euclidean", "cosine")
MISSING = ("error", "ignore")


def gives_centers(init: Any) -> bool:
    """Whether `init` is the starting centres themselves, and not a way to find them."""
    return not isinstance(init, str) and not callable(init)


def geometry(metric: Any, missing: Any) -> tuple[bool, bool]:
    """Whether rows are directions, and whether gaps are ignored."""
    spherical, ignores_missing = (
        one_of("metric", metric, METRICS) == "cosine",
        one_of("missing", missing, MISSING) == "ignore",
    )
    if spherical and ignores_missing:
        raise InputError(
            'metric="cosine" does not go with missing="ignore": a row with gaps has no known direction. Fill the gaps, '
            'or use metric="euclidean".'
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
