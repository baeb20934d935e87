"""Kernels for sparse rows, and rows with missing values."""
