"""Benchmarks of `dq clean`: `python -m tests.benchmarks.cleaning --help`."""
