"""Out-of-core and distributed k-means: rows in parts, from files larger than memory or from a Dask cluster.

Only the way a pass is computed differs from a fit in memory. The fit, the search and the driver are the engine's.
"""
