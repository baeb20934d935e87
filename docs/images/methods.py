"""Draw methods.png: generated shapes, each clustered by each method. Run `python docs/images/methods.py`."""

from io import BytesIO
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from sklearn.datasets import make_blobs, make_circles, make_moons

import centroidal as ct
from centroidal.estimators.density import DBSCAN, HDBSCAN
from centroidal.estimators.hierarchical import Hierarchical
from centroidal.estimators.mixture import GaussianMixture
from centroidal.plot import palette

METHODS = {
    "k-means": ct.KMeans,
    "Gaussian mixture": GaussianMixture,
    "Hierarchical (Ward)": Hierarchical,
    "DBSCAN": lambda k: DBSCAN(),
    "HDBSCAN": lambda k: HDBSCAN(),
}


def shapes() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    rng = np.random.default_rng(0)
    stripes, stripe = make_blobs(600, centers=[[0, -7], [0, 0], [0, 7]], random_state=0)
    moons, moon = make_moons(600, noise=0.05, random_state=0)
    noise = rng.uniform(moons.min(axis=0) - 0.3, moons.max(axis=0) + 0.3, (40, 2))
    spreads = [0.2, 0.2, 1.8]
    return {
        "Round, touching": make_blobs(600, centers=[[0, 0], [4, 0], [2, 3.5]], random_state=0),
        "Tilted": (stripes @ [[6, 5], [-0.5, 0.6]], stripe),
        "Unequal density": make_blobs(600, centers=[[0, 0], [1.6, 0], [7, 3]], cluster_std=spreads, random_state=0),
        "Rings": make_circles(600, noise=0.04, factor=0.5, random_state=0),
        "Curved, with noise": (np.vstack([moons, noise]), moon),
    }


def main() -> None:
    figure = Figure(figsize=(10, 9), dpi=100, layout="constrained")
    colors = np.array([*palette.COLORS * 8, palette.UNLABELLED])
    for row, (name, (X, truth)) in zip(figure.subplots(5, len(METHODS)), shapes().items(), strict=True):
        row[0].set_ylabel(name, fontsize=11)
        for ax, (method, build) in zip(row, METHODS.items(), strict=True):
            labels = build(truth.max() + 1).fit_predict(X)
            agreement = ct.metrics.adjusted_rand_index(truth, labels[: len(truth)])
            ax.scatter(*X.T, c=colors[labels], s=7, linewidths=0)
            ax.text(0.98, 0.02, f"{max(agreement, 0):.2f}", ha="right", transform=ax.transAxes, color=palette.INK)
            ax.set(xticks=[], yticks=[], title=method if ax.get_subplotspec().is_first_row() else "")
            ax.set_aspect("equal", "datalim")
            ax.spines[:].set_color(palette.FAINT)
    note = "Numbers: adjusted Rand index against the true groups (1 is perfect, 0 no better than chance). Grey: noise."
    figure.supxlabel(note, fontsize=10, color=palette.MUTED)
    figure.savefig(drawn := BytesIO(), format="png")
    Image.open(drawn).convert("RGB").quantize(128).save(Path(__file__).with_suffix(".png"), optimize=True)


if __name__ == "__main__":
    main()
