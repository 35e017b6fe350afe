"""Connections, transactions and snapshots for reading."""
