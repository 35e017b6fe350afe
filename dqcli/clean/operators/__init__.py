"""Operators propose repairs. The search decides which are made."""
