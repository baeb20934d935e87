"""Rows, starts and centres for the suites: built once, then read from a temporary folder."""

import hashlib
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks import embeddings, workloads
from centroidal.files import atomic_write

RECIPES = {
    **workloads.WORKLOADS,
    "noise": (lambda rng: rng.random((200_000, 64), dtype=np.float32), 256),
    "codebook": (lambda rng: workloads.mixture(rng, 1_000_000, 128, 2_000, 1.0, np.float32), 16_384),
}
ALL = tuple(workloads.WORKLOADS)
LARGE = tuple(name for name in ALL if name != "small")
REAL, UNSEEN = ("tokens", "gpt2", "sentences"), "bert"

# Keyed on the recipes' source, so that an edit never meets stale rows.
_SOURCE = b"".join(Path(name).read_bytes() for name in (workloads.__file__, embeddings.__file__, __file__))
CACHE = Path(tempfile.gettempdir(), f"centroidal-bench-{hashlib.sha256(_SOURCE).hexdigest()[:8]}")


def clusters(name: str) -> int:
    return (RECIPES | embeddings.WORKLOADS)[name][1]


def rows(name: str, variant: int) -> Path:
    if name in embeddings.WORKLOADS:
        return _cached(f"{name}-{variant}", lambda: embeddings.WORKLOADS[name][0](variant))
    build, _ = RECIPES[name]
    return _cached(f"{name}-{variant}", lambda: build(np.random.default_rng(variant)))


def start(name: str, variant: int) -> Path:
    """k distinct random rows."""

    def build() -> np.ndarray:
        X, k = np.load(rows(name, variant), mmap_mode="r"), clusters(name)
        drawn = X[np.random.default_rng(variant).choice(len(X), 4 * k, replace=False)]
        _, firsts = np.unique(drawn, axis=0, return_index=True)
        return drawn[np.sort(firsts)[:k]]

    return _cached(f"{name}-{variant}-start", build)


def fitted_centers(name: str, variant: int) -> Path:
    """The centres after ten of scikit-learn's passes from `start`."""

    def build() -> np.ndarray:
        from sklearn.cluster import KMeans  # Here, so that other libraries' processes do not load its runtime.

        model = KMeans(clusters(name), init=np.load(start(name, variant)), max_iter=10)
        return model.fit(np.load(rows(name, variant))).cluster_centers_

    return _cached(f"{name}-{variant}-fitted", build)


def _cached(name: str, build: Callable[[], np.ndarray]) -> Path:
    path = CACHE / f"{name}.npy"
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        array = np.ascontiguousarray(build())
        with atomic_write(path) as file:
            np.save(file, array)
    return path
