"""The options of fit that choose a clustering method, and those that belong to one."""

import re
from typing import Annotated, Any, Literal, NamedTuple

from typer import Option

from centroidal.errors import InputError

_ROWS = "12,40|ID=A,B|COLUMN"


class Method(NamedTuple):
    """As they are typed."""

    method: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="kmeans (the default), bisecting, minibatch, medoids, trimmed, constrained, gmm, dbscan, hdbscan or"
            " hierarchical. To choose, run: centroidal compare FILE",
        ),
    ] = None
    metric: Annotated[
        Literal["euclidean", "cosine", "manhattan", "gower"] | None,
        Option(help="kmeans: the first two. medoids: all; gower is for mixed columns."),
    ] = None
    split: Annotated[
        Literal["gain", "inertia", "size", "random"] | None,
        Option(help="bisecting: which cluster is split next. Default: gain."),
    ] = None
    batch_size: Annotated[int | None, Option(metavar="N", help="minibatch: rows in a step. Default: 1024.")] = None
    trim: Annotated[
        str | None, Option(metavar="SHARE", help="trimmed: the farthest rows to set aside. Default: 0.05, or 5%.")
    ] = None
    size_min: Annotated[
        str | None,
        Option(metavar="N[,N]", help="constrained: the fewest rows in a cluster, or in each. It ignores --weight."),
    ] = None
    size_max: Annotated[
        str | None,
        Option(metavar="N[,N]", help="constrained: the most rows in a cluster, or in each. It ignores --weight."),
    ] = None
    weight_min: Annotated[
        str | None, Option(metavar="W[,W]", help="constrained: the least sum of --weight in a cluster, or in each.")
    ] = None
    weight_max: Annotated[
        str | None, Option(metavar="W[,W]", help="constrained: the most sum of --weight in a cluster, or in each.")
    ] = None
    must_link: Annotated[
        list[str] | None,
        Option(metavar=_ROWS, help="constrained: rows to keep together, by number, by ID, or by a shared value."),
    ] = None
    cannot_link: Annotated[list[str] | None, Option(metavar=_ROWS, help="constrained: rows to keep apart.")] = None
    known_labels: Annotated[
        str | None, Option(metavar="COLUMN", help="constrained: the group of some rows, and empty for the rest.")
    ] = None
    covariance: Annotated[
        Literal["full", "tied", "diag", "spherical"] | None, Option(help="gmm: the clusters' shapes. Default: full.")
    ] = None
    radius: Annotated[
        float | None, Option(metavar="R", help="dbscan: in prepared units. Default: found from the data.")
    ] = None
    min_samples: Annotated[
        int | None, Option(metavar="N", help="dbscan, hdbscan: the rows that make a place dense.")
    ] = None
    min_cluster_size: Annotated[
        int | None, Option(metavar="N", help="hdbscan: the smallest cluster. Default: 1% of the rows, at least 10.")
    ] = None
    linkage: Annotated[
        Literal["ward", "average", "complete", "single"] | None,
        Option(help="hierarchical: how far apart two clusters are. Default: ward."),
    ] = None
    height: Annotated[
        float | None, Option(metavar="H", help="hierarchical: cut the tree at this height, instead of at -k.")
    ] = None

    def settings(self) -> dict[str, Any]:
        typed = self._asdict()
        del typed["method"]
        return typed | {
            "trim": None if self.trim is None else _share(self.trim),
            "size_min": None if self.size_min is None else _sizes("--size-min", self.size_min),
            "size_max": None if self.size_max is None else _sizes("--size-max", self.size_max),
            "weight_min": None if self.weight_min is None else _weights("--weight-min", self.weight_min),
            "weight_max": None if self.weight_max is None else _weights("--weight-max", self.weight_max),
            "must_link": self.must_link or None,
            "cannot_link": self.cannot_link or None,
        }


def _share(text: str) -> float:
    try:
        return float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        raise InputError(f"--trim takes a share such as 0.05 or 5%, not {text!r}.") from None


def _weights(option: str, text: str) -> Any:
    parts = [part.strip() for part in text.split(",")]
    if not all(re.fullmatch(r"(0|[1-9][0-9]{0,17})(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?", part) for part in parts):
        raise InputError(f"{option} takes one weight, such as 1000 or 12.5, or one for each cluster, not {text!r}.")
    weights = [int(part) if part.isdigit() else float(part) for part in parts]
    return weights if len(weights) > 1 else weights[0]


def _sizes(option: str, text: str) -> Any:
    if not re.fullmatch(r"(0|[1-9][0-9]{0,17})(, ?(0|[1-9][0-9]{0,17}))*", text):
        raise InputError(f"{option} takes one number of rows, such as 1000, or one for each cluster, not {text!r}.")
    sizes = [int(size) for size in text.split(",")]
    return sizes if len(sizes) > 1 else sizes[0]
