"""String normalization and fuzzy matching."""
