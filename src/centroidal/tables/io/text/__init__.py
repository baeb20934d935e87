"""Finding a table in text or on a sheet: separators, header and footer."""
