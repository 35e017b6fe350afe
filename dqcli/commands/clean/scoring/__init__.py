"""The quality function: scores a table, and candidate repairs to it, by the spec's terms."""
