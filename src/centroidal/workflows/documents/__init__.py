"""Topics of documents, from files to results."""
