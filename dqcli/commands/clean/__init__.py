"""`dq clean`: searches for repairs to a table, and writes the cleaned table."""
