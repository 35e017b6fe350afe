"""Reads cleaning specs, and reads and writes plans, as YAML."""
