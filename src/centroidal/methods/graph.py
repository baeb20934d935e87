"""Clusters of any shape, from the graph that links each row to its nearest rows. `near` lists those for each row.

Both methods lose on categories: rows that differ in one are never neighbours, so each combination looks like a group.
"""

import numpy as np

from centroidal.methods.neighbours import are_mutual

NOISE = -1
CHAIN_LINKS = (15, 10, 7)  # More join curves that pass close by each other. Fewer break up one cloud by chance.
_ADDED_DEGREE = 0.05  # of the mean


def usual_link_count(n: int) -> int:
    """A graph needs links in proportion to log n to stay connected."""
    return int(np.clip(1.3 * np.log2(n), 6, 15))


def chains(near: np.ndarray) -> np.ndarray:
    """Number the sets of rows that mutual links connect, whatever their density. A row with few links is noise."""
    is_link = are_mutual(near)
    is_core = is_link.sum(axis=1) > near.shape[1] / 3
    rows, places = np.nonzero(is_link & is_core[:, None] & is_core[near])
    return np.where(is_core, _components(len(near), rows, near[rows, places]), NOISE)


def _components(n: int, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Connected components, numbered by their first rows. Each link must be listed in both directions.

    Trees hook on to their lowest neighbours, and are flattened. SciPy's routine would add a tenth to the time of a
    small table's fit, just to be imported.
    """
    roots = np.arange(n)
    while len(starts):
        np.minimum.at(roots, roots[starts], roots[ends])
        while not np.array_equal(above := roots[roots], roots):
            roots = above
        is_between = roots[starts] != roots[ends]
        starts, ends = starts[is_between], ends[is_between]
    return np.unique(roots, return_inverse=True)[1]


def spectral_embedding(near: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    """Coordinates in which k-means cuts few links (Ng, Jordan and Weiss, 2002).

    A little is added to each degree, so that a few stray rows do not take a cluster (Qin and Rohe, 2013).
    """
    from scipy.sparse import csr_array, diags_array
    from scipy.sparse.linalg import eigsh

    n, count = near.shape
    links = csr_array((np.ones(near.size), (np.arange(n).repeat(count), near.ravel())), (n, n))
    links += links.T
    degrees = links.sum(axis=1)
    scaling = diags_array((degrees + _ADDED_DEGREE * degrees.mean()) ** -0.5)
    vectors = eigsh(scaling @ links @ scaling, k, which="LA", tol=1e-4, v0=rng.random(n))[1]
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-12)
