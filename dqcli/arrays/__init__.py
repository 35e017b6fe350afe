"""Columns in memory, on which aggregates run without SQL."""
