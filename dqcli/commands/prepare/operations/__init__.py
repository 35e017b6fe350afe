"""Relational operations that several steps share."""
