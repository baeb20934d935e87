"""What the library raises and warns about. Every message names the cause and the remedy."""

import inspect
import warnings


class Row(int):
    """A row's position as a part of a message, which a caller that holds more of the rows can count afresh."""


class InputError(ValueError):
    """Data, an option or a file that cannot be used as it is. The message is its arguments in a row."""

    def __str__(self) -> str:
        return "".join(map(str, self.args))


class InputTypeError(InputError, TypeError):
    """Input of a kind that cannot be read as numbers at all."""


class FewerClustersWarning(UserWarning):
    """The data has fewer distinct rows than the clusters asked for."""


def caller_level() -> int:
    """The `stacklevel` at which a warning, issued where this is called, points at the user's own line."""
    frame, level = inspect.currentframe(), 0
    while frame and frame.f_globals.get("__name__", "").startswith("centroidal."):
        frame, level = frame.f_back, level + 1
    return level


def warn_if_fewer(found: int, k: int, rows: str = "X") -> None:
    if found < k:
        counts = "row, so there is 1 cluster" if found == 1 else f"rows, so there are {found} clusters"
        message = f"{rows} has only {found} distinct {counts} instead of {k}."
        warnings.warn(message, FewerClustersWarning, stacklevel=caller_level())
