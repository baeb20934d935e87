"""From typed columns to the coordinates that are clustered."""
