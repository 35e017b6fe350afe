"""Analyses SQL text with sqlglot. That takes 100 ms to import, so callers import it late."""
