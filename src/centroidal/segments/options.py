"""The arguments of `segment` that concern the fit, checked once."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from centroidal.engine.options import EFFORTS, one_of
from centroidal.errors import InputError


@dataclass(frozen=True)
class FitOptions:
    k: int | None  # None is "auto"
    effort: str = "auto"
    random_state: int = 0
    n_threads: int | None = None

    def __post_init__(self) -> None:
        one_of("effort", self.effort, EFFORTS)


def cluster_count(k: Any) -> int | None:
    if k is None or (isinstance(k, str) and k == "auto"):
        return None
    if isinstance(k, bool) or not isinstance(k, int | np.integer) or k < 1:
        raise InputError(f'k must be "auto" or a whole number of 1 or more, not {k!r}.')
    return int(k)
