"""Bisecting k-means: the tree, and how one cluster is cut in two."""
