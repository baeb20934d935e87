"""Vectors, threads and compiled loops. Arrays in, arrays out."""
