"""The report of `dq clean`."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from dqcli.model.results import CommandReport, Result, Status

_COUNTS = ("rows", "kept", "changed", "quarantined", "duplicates")


class Quality(Struct, frozen=True):
    """A quality score before and after cleaning. Lower is better."""

    before: float = 0
    after: float = 0


class TermFigure(Struct, frozen=True):
    """One quality term's unweighted counts. `changed` counts the cells of its own column."""

    id: str
    before: float
    after: float
    changed: int = 0
    quarantined: int = 0


class CommonRepair(Struct, frozen=True):
    """A replacement of one value by another, and how many cells it changed."""

    column: str
    old: str | None
    new: str | None
    cells: int
    reason: str


class Cleaning(Struct, kw_only=True):
    """The outcome for one input. `rows` were read, and `kept` of them are in the output.

    `results` hold its verdict, and are what the store keeps.
    """

    input: str
    output: str
    rows: int = 0
    kept: int = 0
    changed: int = 0
    quarantined: int = 0
    duplicates: int = 0
    quality: Quality = Quality()
    terms: list[TermFigure] = []
    columns: dict[str, int] = {}
    repairs: list[CommonRepair] = []
    converged: bool = True
    written: list[str] = []
    results: list[Result] = []

    @property
    def status(self) -> Status:
        return Status.worst(result.status for result in self.results)

    def to_dict(self) -> dict[str, Any]:
        results = [result.to_dict() for result in self.results if result.status.is_bad]
        return asdict(self) | {"status": self.status, "results": results}


class CleanReport(CommandReport, kw_only=True):
    """The outcomes for one input, or for each new file of a drop folder, with their totals.

    `table` is the cleaned copy of an input that was a frame, unless a guard stopped it.
    """

    run_id: str
    cleanings: list[Cleaning] = []
    is_drop_folder: bool = False
    is_dry_run: bool = False
    undone: str | None = None
    table: Any = None
    seconds: float = 0.0
    statements: list[str] = []

    @property
    def results(self) -> list[Result]:
        return [result for cleaning in self.cleanings for result in cleaning.results]

    @property
    def changed(self) -> int:
        return self._sum("changed")

    @property
    def quarantined(self) -> int:
        return self._sum("quarantined")

    @property
    def rows(self) -> int:
        return self._sum("rows")

    @property
    def quality(self) -> Quality:
        each = [cleaning.quality for cleaning in self.cleanings]
        return Quality(sum(one.before for one in each), sum(one.after for one in each))

    def statuses(self) -> Iterable[Status]:
        return (cleaning.status for cleaning in self.cleanings)

    def contents(self) -> dict[str, Any]:
        each = [cleaning.to_dict() for cleaning in self.cleanings]
        sums = {name: self._sum(name) for name in _COUNTS} | {"quality": self.quality}
        detail = {"files": each} if self.is_drop_folder or not each else each[0]
        detail.pop("status", None)
        undone = {"undone": self.undone} if self.undone else {}
        return {"run_id": self.run_id, **sums, **detail, **undone, "notes": self.notes}

    def failure_lines(self) -> Iterable[str]:
        return (str(result) for result in self.results if result.status.is_bad)

    def _sum(self, name: str) -> int:
        return sum(getattr(cleaning, name) for cleaning in self.cleanings)
