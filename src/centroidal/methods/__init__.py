"""The clustering methods beside plain k-means."""
