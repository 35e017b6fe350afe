"""Repair operators. They only propose repairs; the search decides which to apply."""
