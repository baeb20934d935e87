"""A model of a table as one SELECT."""
