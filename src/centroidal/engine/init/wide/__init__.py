"""Starts for wide rows, found on the rows as bytes."""
