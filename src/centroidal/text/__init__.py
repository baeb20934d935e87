"""From documents to rows of word weights, and from clusters of those to topics."""
