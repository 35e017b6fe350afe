"""Infers the number and date formats of text columns, in DuckDB."""
