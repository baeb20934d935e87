"""Centroidal beside other k-means libraries, on Linux. `make bench ARGS=--help` lists the suites."""
