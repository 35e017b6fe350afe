"""Keeps results, in SQLite or any other database that SQLAlchemy reaches."""
