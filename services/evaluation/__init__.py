"""`nextreel evaluate`."""
