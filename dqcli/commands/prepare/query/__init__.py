"""Builds and runs the SQL behind the steps, as a chain of common table expressions (CTEs)."""
