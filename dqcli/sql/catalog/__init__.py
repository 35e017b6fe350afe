"""Reads engines' catalogs: views, write statistics and three-part table names."""
