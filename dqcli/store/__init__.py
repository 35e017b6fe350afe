"""Keeps results, in SQLite or any other database that SQLAlchemy reaches."""

from dqcli.store.connection import Store

__all__ = ["Store"]
