"""What two stages of a pipeline have agreed on."""

from typing import Literal

from msgspec import Struct

from dqcli.model.results import Level

Relation = Literal["equal", "nondecreasing", "nonincreasing", "increasing", "decreasing"]

DEFAULT_WITHIN_SECONDS = 12 * 3600.0


class Agreement(Struct, frozen=True):
    """`alerts` pairs a percentage with a level. With no `within_seconds`, any age will do."""

    tests: tuple[str, ...]
    tags: tuple[str, str]
    expect: tuple[tuple[str, Relation], ...]
    alerts: tuple[tuple[float, Level], ...] = ((0.0, "error"),)
    within_seconds: float | None = DEFAULT_WITHIN_SECONDS
    position: str = ""
