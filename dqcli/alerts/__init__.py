"""Tells people what broke and what recovered."""
