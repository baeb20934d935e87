"""Reading and preparing a table inside a database."""
