"""Parses numbers and dates in text, in the same way for every command."""
