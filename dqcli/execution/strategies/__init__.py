"""The ways to measure a scan, which all give the same answers."""
