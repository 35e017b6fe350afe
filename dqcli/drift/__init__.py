"""Anomaly detection: judges a result against its test's earlier results."""
