"""Choosing the number of clusters, and judging how firmly they hold."""
