"""The preparation steps, one in each file."""
