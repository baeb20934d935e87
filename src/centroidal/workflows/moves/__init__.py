"""Who changed segment between two labelled tables."""
