"""Users' regular expressions, matched alike on every engine."""
