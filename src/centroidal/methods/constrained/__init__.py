"""Constrained k-means: the constraints, a pass that obeys them, and the solvers behind it."""

from centroidal.methods.constrained.fit import constrained_kmeans, limited_labels

__all__ = ["constrained_kmeans", "limited_labels"]
