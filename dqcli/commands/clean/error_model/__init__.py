"""The error model: how likely it is that one value was corrupted into another."""
