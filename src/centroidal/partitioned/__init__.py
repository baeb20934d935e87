"""Rows that come in parts, from files larger than memory or from a Dask cluster.

Only the way a pass is computed differs from a fit in memory. The sample, the search and the driver are the engine's.
"""
