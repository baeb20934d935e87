"""What the library raises and warns about. Every message names the cause and the remedy."""

import inspect
import sys
import warnings
from functools import cache


class Row(int):
    """A row's position as a part of a message, which a caller that holds more of the rows can count afresh."""


class InputError(ValueError):
    """Data, an option or a file that cannot be used as it is. The message is its arguments in a row."""

    def __str__(self) -> str:
        return "".join(map(str, self.args))


class InputTypeError(InputError, TypeError):
    """Input of a kind that cannot be read as numbers at all."""


class FewerClustersWarning(UserWarning):
    """The data has fewer distinct rows than the clusters asked for.

    Once scikit-learn is loaded, what is issued is also its `ConvergenceWarning`, so that filters for that apply.
    """

    def __reduce__(self) -> tuple[type, tuple]:
        return FewerClustersWarning, self.args  # Another process does not know the joined class.


@cache
def _joined_with(other: type[Warning]) -> type[Warning]:
    return type(FewerClustersWarning.__name__, (FewerClustersWarning, other), {"__module__": __name__})


def caller_level() -> int:
    """The `stacklevel` at which a warning, issued where this is called, points at the user's own line."""
    frame, level = inspect.currentframe(), 0
    while frame and frame.f_globals.get("__name__", "").startswith("centroidal."):
        frame, level = frame.f_back, level + 1
    return level


def warn_if_fewer(found: int, k: int, rows: str = "X") -> None:
    if found < k:
        counts = "row, so there is 1 cluster" if found == 1 else f"rows, so there are {found} clusters"
        opening = f"Number of distinct clusters ({found}) found smaller than n_clusters ({k})"  # filters match on it
        message = f"{opening}: {rows} has only {found} distinct {counts} instead of {k}."
        theirs = sys.modules.get("sklearn.exceptions")  # Whoever filters by its class has imported it.
        category = _joined_with(theirs.ConvergenceWarning) if theirs else FewerClustersWarning
        warnings.warn(message, category, stacklevel=caller_level())
