"""The options of `dq prepare`."""

from pathlib import Path

from dqcli.commands.run.options import RunOptions


class PrepareOptions(RunOptions, frozen=True, kw_only=True):
    """A run's options. Fitted parameters are written to `save`, or read from `apply`."""

    replace: bool = False
    strict: bool = False
    save: Path | None = None
    apply: Path | None = None
