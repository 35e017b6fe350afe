"""Copies an input file in its own format, changing only the repaired cells."""
