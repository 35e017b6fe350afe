"""Masking: which columns are hidden, how far that reaches, and what may still be shown."""
