"""The data classes and small helpers that every layer shares."""
