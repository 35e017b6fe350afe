"""The records in which a repair operator of your own proposes changes."""

from dqcli.commands.clean.repairs import Bound, Repair

__all__ = ["Bound", "Repair"]
