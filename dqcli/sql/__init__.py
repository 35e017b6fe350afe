"""SQL expressions and relations, and every difference between engines."""
