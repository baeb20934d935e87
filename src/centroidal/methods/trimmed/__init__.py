"""Trimmed k-means: a pass that sets outliers aside, and a start that they cannot sway."""
