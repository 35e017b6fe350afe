"""The options of `dq clean` and `dqcli.clean`."""

from collections.abc import Callable
from pathlib import Path

from dqcli.commands.run import options

STAGES = ("Reading", "Repairing", "Checking", "Writing")


class CleanOptions(options.RunOptions, frozen=True, kw_only=True):
    """The caller's options. `progress` gets the stages done, their total and a description."""

    apply: Path | None = None
    in_place: bool = False
    replace: bool = False
    undo: bool = False
    progress: Callable[..., None] | None = None

    def announce(self, stage: str, detail: str = "") -> None:
        if self.progress:
            self.progress(STAGES.index(stage), len(STAGES), f"{stage} {detail}".strip())
