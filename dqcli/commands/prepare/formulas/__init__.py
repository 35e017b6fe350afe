"""Translates the SQL expressions that users write in steps, so that all engines agree on them."""
