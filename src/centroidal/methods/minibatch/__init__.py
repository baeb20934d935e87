"""Mini-batch k-means: centres that follow a stream, and the fit that draws its batches."""
