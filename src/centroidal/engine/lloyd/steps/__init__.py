"""Assignment steps. All give the same labels; they differ in the work that they avoid."""
