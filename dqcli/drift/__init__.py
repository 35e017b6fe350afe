"""Judges a result by its test's earlier results."""
