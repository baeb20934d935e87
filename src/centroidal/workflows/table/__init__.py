"""A table, from its file to its results."""
