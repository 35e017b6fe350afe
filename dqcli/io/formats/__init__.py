"""Reads and writes files, in each format."""
