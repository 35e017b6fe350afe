"""One dialect for each engine."""
