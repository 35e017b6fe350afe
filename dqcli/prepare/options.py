"""What the caller asks of a preparation."""

from pathlib import Path

from dqcli.runner.options import Options


class PrepareOptions(Options, frozen=True, kw_only=True):
    """`select` picks data sets. What steps learn is written to `save`, or taken from `apply`."""

    replace: bool = False
    strict: bool = False
    save: Path | None = None
    apply: Path | None = None
