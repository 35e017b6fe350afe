"""Chooses the rows that a test measures."""
