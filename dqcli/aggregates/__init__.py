"""What an engine computes. Each aggregate has a SQL form and, where it pays, an array form."""
