"""Starts for wide rows and many centres, found on the rows as bytes."""
