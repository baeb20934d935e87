"""Methods for data that k-means does not suit: mixtures, density and linkage."""
