"""What the caller asks of a run."""

from collections.abc import Callable, Mapping
from datetime import datetime
from pathlib import Path
from secrets import token_hex
from typing import TYPE_CHECKING, TypeVar

from msgspec import Struct, field

from dqcli.model.errors import SpecError
from dqcli.model.settings import Settings
from dqcli.model.values import current_time

if TYPE_CHECKING:
    from dqcli.io.sources.frames.frame import Frame

Progress = Callable[[int, int], None]
T = TypeVar("T")


def new_run_id() -> str:
    """Make an id that sorts by the clock, to order runs that were given the same `now`."""
    return f"{current_time():%Y%m%dT%H%M%S%f}-{token_hex(4)}"


def parse_option(option: str, parse: Callable[[str], T], value: object) -> T | None:
    """Parse an option's text as the command line would, so that a date may name a batch."""
    try:
        return None if value is None else parse(str(value))
    except ValueError as error:
        raise SpecError(f"'{option}': {error}") from None


class RunOptions(Struct, frozen=True, kw_only=True):
    """A run's options. Without `records`, no store is read or written, and nothing is logged."""

    tag: str | None = None
    batch: str | None = None
    select: tuple[str, ...] = ()
    variables: Mapping[str, str] = {}
    frames: Mapping[str, "Frame"] = {}
    now: datetime = field(default_factory=current_time)
    store: str | None = None
    records: bool = True
    notifies: bool = True
    due: bool = False
    accept: bool = False
    dry_run: bool = False
    failures: Path | None = None
    settings: Settings = Settings()
    progress: Progress | None = None
    run_id: str = field(default_factory=new_run_id)
