"""The `latest` load: the rows that no earlier run has judged."""
