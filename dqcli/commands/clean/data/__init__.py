"""Reads the table to clean, and writes it back with only the repaired cells changed."""
