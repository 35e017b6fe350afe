"""Additions to the database drivers, for what they lack."""
