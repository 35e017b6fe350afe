"""Plain data that every layer shares: what to measure, what was found, what went wrong."""
