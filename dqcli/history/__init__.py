"""`dq history`: recorded results over time."""

from dqcli.history.search import Search, history, prune

__all__ = ["Search", "history", "prune"]
