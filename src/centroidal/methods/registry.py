"""The registry of clustering methods: all that the workflows, the report and the command line know about each.

Entries name their code as "module:name", as entry points do, so that `--help` imports none of it.
"""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Flag, auto
from numbers import Integral, Real
from typing import Any, Literal, NamedTuple

from centroidal.errors import InputError
from centroidal.wording import option


class Trait(Flag):
    TAKES_K = auto()  # Its estimator takes `n_clusters` and `random_state`.
    ROUND = auto()  # Its clusters are judged as round groups, and not by the gaps between them.
    HAS_CENTERS = auto()  # A centre lies among its cluster's rows. The middle of a ring does not.
    SPARSE = auto()  # Its estimator takes a sparse matrix.
    RESAMPLES = auto()  # Stability, which is measured with k-means, says something of its clusters.
    COMPARED = auto()  # `compare` runs it by default.
    BASELINE = auto()  # K-means itself, which chooses k and takes an effort.
    CONSTRAINED = auto()  # Its options are constraints, so a row of the fit need not have its nearest centre.
    SUMS_DISTANCES = auto()  # Its cost is a sum of distances, and not of their squares.
    CHOOSES = auto()  # It picks among methods, and its details give the `reason`. Its clusters may be those of k-means.


class Value(NamedTuple):
    """What an option takes. The command line reads a `typed`, and hands it to `parse`, which may raise ValueError."""

    expected: str
    metavar: str | None = None
    typed: Any = str
    accepts: Callable[[Any], bool] = lambda value: True
    parse: Callable[[Any], Any] = lambda typed: typed


@dataclass(frozen=True)
class Option:
    name: str
    value: Value
    help: str
    parameter: str | None = None  # of the estimator, if it has another name
    spelled: Mapping[str, str] = field(default_factory=dict)  # the estimator's own words for values
    replaces_k: bool = False
    for_less_noise: str | None = None  # "raise" or "lower"
    is_saved: bool = True

    def check(self, value: Any) -> None:
        if not self.value.accepts(value):
            raise self._refusal(value)

    def parse(self, typed: Any) -> Any:
        try:
            return self.value.parse(typed)
        except ValueError:
            raise self._refusal(typed) from None

    def _refusal(self, value: Any) -> InputError:
        return InputError(f"{option(self.name)} must be {self.value.expected}, not {value!r}.")


_ESTIMATORS = "centroidal.estimators."
_SQL = "centroidal.workflows.sql.labels:"
_FITTING, _FITTED, _AUTO = (f"centroidal.workflows.methods.{module}:" for module in ("fitting", "fitted", "auto"))


@dataclass(frozen=True)
class Method:
    name: str  # also the kind of its estimator's model file
    title: str
    rule: str  # ends the sentence "A new row takes"
    traits: Trait
    estimator: str
    options: tuple[Option, ...] = ()
    metrics: tuple[str, ...] = ("euclidean",)
    fit: str = _FITTING + "fit_estimator"  # from a `Task` to `Fitted`
    clusters: str = _FITTED + "Estimated"  # the `Clusters` that label, save and load
    learned: Callable[[Any], dict[str, Any]] = lambda estimator: {}  # its options, as the fit used them
    rows_held: Callable[[Any], int] = lambda estimator: 0  # of the table, in a saved model
    sql: str = ""  # labels a row in SQL, where that is more than taking the nearest centre


def words(*choices: str) -> Value:
    expected = f"one of {', '.join(map(repr, choices))}"
    return Value(expected, None, Literal[choices], lambda value: isinstance(value, str) and value in choices)


def count(least: int) -> Value:
    def accepts(value: Any) -> bool:
        return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least

    return Value(f"a whole number of at least {least}", "N", int, accepts)


def distance(metavar: str) -> Value:
    return Value("a number above 0, in prepared units", metavar, float, lambda value: 0 < _real(value) < math.inf)


def _real(value: Any) -> float:
    return float(value) if isinstance(value, Real) else math.nan


def _limits(what: str, metavar: str, fraction: str = "") -> Value:
    def parse(text: str) -> Any:
        parts = [part.strip() for part in text.split(",")]
        # With no leading zero, 1,000 is not mistaken for two limits.
        if not all(re.fullmatch("(0|[1-9][0-9]{0,17})" + fraction, part) for part in parts):
            raise ValueError(text)
        limits = [int(part) if part.isdigit() else float(part) for part in parts]
        return limits if len(limits) > 1 else limits[0]

    return Value(f"one {what}, or one for each cluster", metavar, parse=parse)


_SHARE = Value(
    "a share from 0 to below 1, such as 0.05",
    "SHARE",
    accepts=lambda value: 0 <= _real(value) < 1,
    parse=lambda text: float(text.removesuffix("%")) / (100 if text.endswith("%") else 1),
)
_SIZES = _limits("number of rows, such as 1000", "N[,N]")
_WEIGHTS = _limits("weight, such as 1000 or 12.5", "W[,W]", r"(\.[0-9]+)?([eE][-+]?[0-9]{1,2})?")
_ROWS = Value("rows", "12,40|ID=A,B|COLUMN", list[str])

_METRICS = ("euclidean", "cosine", "manhattan", "gower")
_METRIC = Option("metric", words(*_METRICS), "The last two are for medoids; gower is for mixed columns.")
_SPLITS = {"gain": "biggest_gain", "inertia": "biggest_inertia", "size": "largest_cluster", "random": "random"}
_SPLIT = Option("split", words(*_SPLITS), "Which cluster is split next. Default: gain.", "bisecting_strategy", _SPLITS)
_MIN_SAMPLES = Option("min_samples", count(1), "The rows that make a place dense.", for_less_noise="lower")
_CONSTRAINTS = (
    Option("size_min", _SIZES, "The fewest rows in a cluster, or in each. It ignores --weight."),
    Option("size_max", _SIZES, "The most rows in a cluster, or in each. It ignores --weight."),
    Option("weight_min", _WEIGHTS, "The least sum of --weight in a cluster, or in each."),
    Option("weight_max", _WEIGHTS, "The most sum of --weight in a cluster, or in each."),
    # These may quote IDs, and hold for one table only.
    Option("must_link", _ROWS, "Rows to keep together, by number, by ID, or by a shared value.", is_saved=False),
    Option("cannot_link", _ROWS, "Rows to keep apart.", is_saved=False),
    Option("known_labels", Value("a column", "COLUMN"), "Some rows' group, and empty for the rest.", is_saved=False),
)
_COVARIANCES, _LINKAGES = words("full", "tied", "diag", "spherical"), words("ward", "average", "complete", "single")

_CENTROID_BASED = Trait.TAKES_K | Trait.ROUND | Trait.HAS_CENTERS
_ENTRIES = (
    Method(
        "kmeans",
        "k-means",
        "the nearest centre",
        _CENTROID_BASED | Trait.BASELINE | Trait.SPARSE | Trait.RESAMPLES | Trait.COMPARED,
        _ESTIMATORS + "kmeans:KMeans",
        (_METRIC,),
        metrics=("euclidean", "cosine"),
        fit=_FITTING + "fit_kmeans",
        clusters=_FITTED + "NearestCenter",
    ),
    Method(
        "bisecting",
        "bisecting k-means",
        "the cluster that it reaches down the tree of splits",
        _CENTROID_BASED | Trait.SPARSE | Trait.COMPARED,
        _ESTIMATORS + "bisecting:BisectingKMeans",
        (_SPLIT, _METRIC),
        metrics=("euclidean", "cosine"),
        sql=_SQL + "label_bisecting",
    ),
    Method(
        "minibatch",
        "mini-batch k-means",
        "the nearest centre",
        _CENTROID_BASED | Trait.SPARSE | Trait.RESAMPLES,
        _ESTIMATORS + "minibatch:MiniBatchKMeans",
        (Option("batch_size", count(1), "Rows in a step. Default: 1024."), _METRIC),
        metrics=("euclidean", "cosine"),
        clusters=_FITTED + "NearestCenter",
    ),
    Method(
        "medoids",
        "k-medoids",
        "the nearest medoid",
        _CENTROID_BASED | Trait.SUMS_DISTANCES | Trait.COMPARED,
        _ESTIMATORS + "medoids:KMedoids",
        (_METRIC,),
        metrics=_METRICS,
        fit=_FITTING + "fit_medoids",
        clusters=_FITTED + "Medoids",
        sql=_SQL + "label_medoids",
        learned=lambda estimator: {"metric": estimator.metric},
        rows_held=lambda estimator: len(estimator.medoid_indices_),
    ),
    Method(
        "trimmed",
        "trimmed k-means",
        "the nearest centre, or is noise if that is farther than any row that the fit kept",
        _CENTROID_BASED | Trait.RESAMPLES | Trait.COMPARED,
        _ESTIMATORS + "trimmed:TrimmedKMeans",
        (Option("trim", _SHARE, "The farthest rows to set aside. Default: 0.05, or 5%."),),
        learned=lambda estimator: {"trim": float(estimator.trim)},
        sql=_SQL + "label_trimmed",
    ),
    Method(
        "constrained",
        "constrained k-means",
        "the nearest centre, whatever the constraints on the fit were",
        _CENTROID_BASED | Trait.CONSTRAINED,
        _ESTIMATORS + "constrained:ConstrainedKMeans",
        _CONSTRAINTS,
        fit=_FITTING + "fit_constrained",
        clusters=_FITTED + "NearestCenter",
    ),
    Method(
        "gmm",
        "a Gaussian mixture",
        "its most probable cluster",
        Trait.TAKES_K | Trait.HAS_CENTERS | Trait.COMPARED,
        _ESTIMATORS + "mixture:GaussianMixture",
        (Option("covariance", _COVARIANCES, "The clusters' shapes. Default: full.", "covariance_type"),),
        clusters=_FITTED + "Mixture",
        learned=lambda estimator: {"covariance": estimator.covariance_type},
    ),
    Method(
        "dbscan",
        "DBSCAN",
        "the cluster of the nearest core row within the radius, or else is noise",
        Trait.COMPARED,
        _ESTIMATORS + "density:DBSCAN",
        (
            Option(
                "radius", distance("R"), "In prepared units. Default: from the data.", "eps", for_less_noise="raise"
            ),
            _MIN_SAMPLES,
        ),
        learned=lambda estimator: {"radius": estimator.eps_, "min_samples": estimator.min_samples_},
        rows_held=lambda estimator: len(estimator.components_),
    ),
    Method(
        "hdbscan",
        "HDBSCAN",
        "the label of the nearest fitted row, or is noise if it is out of that cluster's reach",
        Trait.COMPARED,
        _ESTIMATORS + "density:HDBSCAN",
        (
            Option("min_cluster_size", count(2), "Default: 1% of the rows, at least 10.", for_less_noise="lower"),
            _MIN_SAMPLES,
        ),
        rows_held=lambda estimator: len(estimator.components_),
    ),
    Method(
        "hierarchical",
        "hierarchical clustering",
        "the cluster of the nearest leaf of the tree",
        Trait.TAKES_K | Trait.COMPARED,
        _ESTIMATORS + "hierarchical:Hierarchical",
        (
            Option("linkage", _LINKAGES, "How far apart two clusters are. Default: ward."),
            Option("height", distance("H"), "Cut the tree here, not at -k.", "distance_threshold", replaces_k=True),
        ),
        clusters=_FITTED + "Hierarchy",
        learned=lambda estimator: {"linkage": estimator.linkage},
    ),
    Method(
        "auto",
        "the best of several methods",
        "its cluster by the rule of the method that was chosen",
        Trait.TAKES_K | Trait.COMPARED | Trait.CHOOSES,
        _ESTIMATORS + "auto:AutoClustering",
        fit=_AUTO + "fit_auto",
        clusters=_AUTO + "Learned",
    ),
)
METHODS = {method.name: method for method in _ENTRIES}
DEFAULT_METHOD = "kmeans"


def has_trait(name: str, trait: Trait) -> bool:
    return trait in METHODS[name].traits


def methods_with(trait: Trait) -> list[str]:
    return [name for name in METHODS if has_trait(name, trait)]


def methods_taking(name: str) -> list[str]:
    return [method.name for method in METHODS.values() if any(own.name == name for own in method.options)]


def methods_under(metric: str) -> list[str]:
    return [method.name for method in METHODS.values() if metric in method.metrics]


def method_options() -> dict[str, Option]:
    """Those of all methods. Methods that have an option of the same name share its entry."""
    return {own.name: own for method in METHODS.values() for own in method.options}
