"""The quality function: what the terms make of a table, and of a change to it."""
