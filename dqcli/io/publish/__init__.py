"""Puts outputs in place atomically."""
