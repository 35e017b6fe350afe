"""Statistics and model scoring for the steps."""
