"""Reading and writing the formats of tables."""
