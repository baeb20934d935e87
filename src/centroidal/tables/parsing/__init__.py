"""What the text of a column means."""
