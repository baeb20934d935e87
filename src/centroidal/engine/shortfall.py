"""The one warning for a fit that has fewer clusters than were asked for."""

import warnings

from centroidal.errors import FewerClustersWarning, caller_level


def warn_if_fewer(found: int, k: int, rows: str = "X") -> None:
    if found < k:
        counts = "row, so there is 1 cluster" if found == 1 else f"rows, so there are {found} clusters"
        message = f"{rows} has only {found} distinct {counts} instead of {k}."
        warnings.warn(message, FewerClustersWarning, stacklevel=caller_level())
