"""Puts output files, tables and views in place: all of them whole, or none."""
