"""From a file as people save it to rows of numbers, and from clusters back to the file's own units."""
