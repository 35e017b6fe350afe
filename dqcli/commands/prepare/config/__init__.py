"""Reads a preparation file's YAML into data sets and steps."""
