"""`fit`, `predict` and `choose-k` for a file that does not fit in memory."""
