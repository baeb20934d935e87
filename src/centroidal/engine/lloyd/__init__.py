"""Lloyd's algorithm: the driver, its assignment steps and its cluster sums."""
