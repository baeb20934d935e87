"""Draw pitfalls.png: four pitfalls of k-means, each above its remedy. Run `python docs/images/pitfalls.py`."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import make_blobs

import centroidal as ct
from centroidal.plot import palette


def cases() -> list[tuple[np.ndarray, dict[str, np.ndarray]]]:
    """For each pitfall, the rows, and the misled and the mended labels under their titles."""
    rng = np.random.default_rng(0)
    grid, _ = make_blobs(600, centers=[[x, y] for x in (0, 8, 16) for y in (0, 8)], random_state=0)
    stuck = ct.kmeans(grid, 6, init=[[0, -1], [0, 1], [0, 8], [8, 0], [8, 8], [16, 4]])
    searched = ct.kmeans(grid, 6)
    starts = {
        f"A poor start: inertia {stuck.inertia:,.0f}": stuck.labels,
        f"The search: inertia {searched.inertia:,.0f}": searched.labels,
    }

    people = np.column_stack([rng.normal(50_000, 12_000, 600), np.repeat([25, 60], 300) + rng.normal(0, 4, 600)])
    units = {
        "Age against income, as given": ct.kmeans(people, 2).labels,
        "Standardised": ct.kmeans(people / people.std(axis=0), 2).labels,
    }

    groups, _ = make_blobs(300, centers=[[0, 0], [7, 0], [3.5, 6]], random_state=0)
    strays = np.vstack([groups, rng.normal([32, 28], 3, (5, 2))])
    outliers = {
        "Five outliers take a cluster": ct.kmeans(strays, 3).labels,
        "Trimmed by 2%": ct.TrimmedKMeans(3, trim=0.02).fit_predict(strays),
    }

    cloud = rng.normal(size=(600, 2))
    k = ct.choose_k(cloud).k
    nothing = {"No groups, but k = 3": ct.kmeans(cloud, 3).labels, f"choose_k answers {k}": ct.kmeans(cloud, k).labels}
    return [(grid, starts), (people, units), (strays, outliers), (cloud, nothing)]


def main() -> None:
    figure = Figure(figsize=(11, 5.2), dpi=80, layout="constrained")
    colors = np.array([*palette.COLORS, palette.UNLABELLED])
    for column, (X, labelings) in zip(figure.subplots(2, 4).T, cases(), strict=True):
        for ax, (title, labels) in zip(column, labelings.items(), strict=True):
            ax.scatter(*X.T, c=colors[labels], s=9, linewidths=0)
            ax.set(xticks=[], yticks=[], title=title)
            ax.spines[:].set_color(palette.FAINT)
    figure.savefig(Path(__file__).with_suffix(".png"))


if __name__ == "__main__":
    main()
