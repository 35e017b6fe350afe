"""Benchmarks of `dq` beside its peers: `python -m tests.benchmarks --help`.

To add one, put a file in `workloads/` with a function marked `@workload`; `keys.py` is an example.
"""
