"""Constrained k-means: the constraints, a pass that obeys them, and the solvers behind it."""
