"""`dq compare`: reconciles the recorded results of two stages of a pipeline."""

from dqcli.compare.command import Options, compare

__all__ = ["Options", "compare"]
