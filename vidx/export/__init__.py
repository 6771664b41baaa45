"""Taking results out of an index."""
