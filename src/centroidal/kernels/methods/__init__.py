"""Kernels of the other methods and measures."""
