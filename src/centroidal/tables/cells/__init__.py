"""A table's cells, held as they were given."""
