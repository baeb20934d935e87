"""An adapter for each library, imported only in the process that measures it.

Each offers those of these functions that its library supports. A fit always ends with a label for every row.

    passes(X, start, count) -> Outcome    Lloyd passes over all rows, with no tolerance
    fit(X, k, **options) -> Outcome       the library's defaults
    seed(X, k) -> Outcome                 greedy k-means++ alone
    model(centers)                        an object with `predict`, and perhaps `transform`
"""

from importlib import import_module
from types import ModuleType

import numpy as np

OURS = "centroidal"
SKLEARN = "scikit-learn"
INTELEX = "sklearnex"
FAISS = "faiss"
SUPERKMEANS = "superkmeans"
RABITQ = "rabitqlib"
BKMEANS = "bkmeans"
KMEDOIDS = "kmedoids"
CONSTRAINED = "k-means-constrained"
DASK_ML = "dask-ml"
PILLOW = "pillow"
CLUSTPY = "clustpy"
CKWRAP = "ckwrap"

MODULES = {
    OURS: "ours",
    SKLEARN: "scikit_learn",
    INTELEX: "intelex",
    FAISS: "faiss_cpu",
    SUPERKMEANS: "super_kmeans",
    RABITQ: "rabitq",
    BKMEANS: "breathing",
}
# Peers of one suite each, which calls them itself.
LIBRARIES = (*MODULES, KMEDOIDS, CONSTRAINED, DASK_ML, PILLOW, CLUSTPY, CKWRAP)
DISTRIBUTIONS = {name: name for name in LIBRARIES} | {INTELEX: "scikit-learn-intelex", FAISS: "faiss-cpu"}


def adapter(library: str) -> ModuleType:
    return import_module(f"{__name__}.{MODULES[library]}")


def native(library: str, array: np.ndarray) -> np.ndarray:
    """Libraries that take only float32 are given it before the clock starts."""
    return array.astype(np.float32, copy=False) if library in (FAISS, SUPERKMEANS, RABITQ) else array
