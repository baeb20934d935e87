"""Fast, exact k-means clustering.

Names load on first use, so that `kmeans` and `--help` do not pay for importing scikit-learn or Polars.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from centroidal import images as images
    from centroidal import metrics as metrics
    from centroidal import plot as plot
    from centroidal.api import kmeans as kmeans
    from centroidal.engine.result import KMeansResult as KMeansResult
    from centroidal.errors import FewerClustersWarning as FewerClustersWarning
    from centroidal.errors import InputError as InputError
    from centroidal.estimators.bisecting import BisectingKMeans as BisectingKMeans
    from centroidal.estimators.constrained import ConstrainedKMeans as ConstrainedKMeans
    from centroidal.estimators.density import DBSCAN as DBSCAN
    from centroidal.estimators.density import HDBSCAN as HDBSCAN
    from centroidal.estimators.hierarchical import Hierarchical as Hierarchical
    from centroidal.estimators.kmeans import KMeans as KMeans
    from centroidal.estimators.medoids import KMedoids as KMedoids
    from centroidal.estimators.minibatch import MiniBatchKMeans as MiniBatchKMeans
    from centroidal.estimators.mixture import GaussianMixture as GaussianMixture
    from centroidal.estimators.storage import load as load
    from centroidal.estimators.trimmed import TrimmedKMeans as TrimmedKMeans
    from centroidal.selection.choice import choose_k as choose_k
    from centroidal.selection.diagnosis import diagnose as diagnose
    from centroidal.selection.stability import stability as stability
    from centroidal.tables.io.reading import TableWarning as TableWarning
    from centroidal.tables.io.reading import read_table as read_table
    from centroidal.workflows.documents.fit import topics as topics
    from centroidal.workflows.documents.result import Topics as Topics
    from centroidal.workflows.table.compare import compare as compare
    from centroidal.workflows.table.fit import segment as segment
    from centroidal.workflows.table.predict import Assignment as Assignment
    from centroidal.workflows.table.result import Segmentation as Segmentation

__version__ = "0.2.0"

_HOMES = {
    "Assignment": "workflows.table.predict",
    "BisectingKMeans": "estimators.bisecting",
    "ConstrainedKMeans": "estimators.constrained",
    "DBSCAN": "estimators.density",
    "FewerClustersWarning": "errors",
    "GaussianMixture": "estimators.mixture",
    "HDBSCAN": "estimators.density",
    "Hierarchical": "estimators.hierarchical",
    "InputError": "errors",
    "KMeans": "estimators.kmeans",
    "KMeansResult": "engine.result",
    "KMedoids": "estimators.medoids",
    "MiniBatchKMeans": "estimators.minibatch",
    "Segmentation": "workflows.table.result",
    "TableWarning": "tables.io.reading",
    "Topics": "workflows.documents.result",
    "TrimmedKMeans": "estimators.trimmed",
    "choose_k": "selection.choice",
    "compare": "workflows.table.compare",
    "diagnose": "selection.diagnosis",
    "kmeans": "api",
    "load": "estimators.storage",
    "read_table": "tables.io.reading",
    "segment": "workflows.table.fit",
    "stability": "selection.stability",
    "topics": "workflows.documents.fit",
}
_SUBMODULES = ("images", "metrics", "plot")
__all__ = [*_HOMES, *_SUBMODULES]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
