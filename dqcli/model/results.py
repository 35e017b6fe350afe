"""Results, findings and statuses, and the report of `dq run`."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from typing import Any

from msgspec import Struct

from dqcli.model.definition_hash import Definition
from dqcli.model.display import printable, show_metric, show_segment
from dqcli.model.errors import DataQualityError, Position
from dqcli.model.expectations import Bound, Level
from dqcli.model.file_access import PUBLIC, Access
from dqcli.model.json_codec import from_plain_json, plain_json
from dqcli.model.loads import Coverage
from dqcli.model.result_lineage import Origin
from dqcli.model.scan_forecast import PlannedScan, TableReads
from dqcli.model.states import State
from dqcli.model.values import text_of

Segment = dict[str, Any] | None

MASK = "***"
DEFAULT_TAG = "default"


class Status(StrEnum):
    """A verdict. The members are ordered from worst to best."""

    ERROR = "error"
    FAIL = "fail"
    WARN = "warn"
    PASS = "pass"
    SKIP = "skip"

    @property
    def rank(self) -> int:
        return _RANKS[self]

    @property
    def is_bad(self) -> bool:
        return self.rank <= Status.WARN.rank

    @staticmethod
    def worst(statuses: Iterable["Status"]) -> "Status":
        return min(statuses, key=_RANKS.__getitem__, default=Status.PASS)

    @staticmethod
    def of(levels: Iterable[Level]) -> "Status":
        """Return the status that findings of these levels give."""
        return Status.worst(Status.FAIL if level == "error" else Status.WARN for level in levels)


_RANKS = {status: rank for rank, status in enumerate(Status)}


class Finding(Struct, frozen=True):
    """A metric that broke an expectation. `columns` names what was counted, or what moved."""

    metric: str
    value: Any
    expected: str
    alert: Level
    columns: list[str] = []

    def __str__(self) -> str:
        found = (
            "has no value"
            if self.value is None
            else f"is {show_metric(self.metric, self.value, in_full=True)}"
        )
        columns = f" ({', '.join(self.columns)})" if self.columns else ""
        return printable(f"{self.metric} {found}{columns}, expected {self.expected}")

    def to_dict(self) -> dict[str, Any]:
        found = {"metric": self.metric, "value": self.value, "expected": self.expected}
        return found | {"alert": self.alert} | ({"columns": self.columns} if self.columns else {})


class Result(Struct, kw_only=True):
    """The metrics and verdict of one test, under one tag and for one segment.

    `bounds` are all that it was judged against, including those derived from history. `accepted`
    maps each metric that was accepted as the new normal to its earlier usual value.
    """

    run_id: str
    suite: str
    id: str
    tag: str
    segment: Segment = None
    status: Status
    error: str | None = None
    # The error without any text from the data, which is all that an alert may say of it.
    redacted_error: str | None = None
    metrics: dict[str, Any] = {}
    findings: list[Finding] = []
    batch: str | None = None
    measured_at: datetime
    subject: str = ""
    method: str = ""
    note: str | None = None
    masked: list[str] = []
    approximate: list[str] = []
    coverage: Coverage = Coverage()
    definition: Definition = Definition()
    origin: Origin | None = None
    bounds: dict[str, tuple[Bound, ...]] = {}
    accepted: dict[str, float | None] = {}
    states: dict[str, State] = {}
    # Known only to the run that made the result; the store keeps none of these.
    examples: dict[str, list[Any]] = {}
    position: Position | None = None

    @property
    def title(self) -> str:
        return printable(title_of(self.id, self.tag) + show_segment(self.segment))

    @property
    def expects_nothing(self) -> bool:
        """Whether it passed only because it had no bounds. A cleaning is judged without any."""
        is_bounded = any(self.bounds.values()) or self.method == "clean"
        return self.status is Status.PASS and not is_bounded

    def __str__(self) -> str:
        said = printable(self.error) if self.error else "; ".join(map(str, self.findings))
        return f"{self.title}: {said or self.status}"

    def to_dict(self) -> dict[str, Any]:
        always = ("id", "tag", "segment", "status", "error", "metrics", "suite", "batch")
        where_set = ("subject", "note", "masked", "examples")
        return {
            **{name: getattr(self, name) for name in always},
            "findings": [finding.to_dict() for finding in self.findings],
            "measured_at": text_of(self.measured_at),
            "approximate": self.approximate,
            **{name: getattr(self, name) for name in where_set if getattr(self, name)},
            **({"nothing_expected": True} if self.expects_nothing else {}),
        }


def title_of(test_id: str, tag: str) -> str:
    return test_id if tag == DEFAULT_TAG else f"{test_id} [{tag}]"


class Merged(Result, kw_only=True):
    """Several results merged. `parts` counts them by status; `left_out` counts those skipped.

    `is_doubtful` is set if rows of the period may be missing, or counted twice.
    """

    since: datetime
    parts: dict[Status, int] = {}
    left_out: int = 0
    is_doubtful: bool = False
    has_expectations: bool = True

    @property
    def expects_nothing(self) -> bool:
        return self.status is Status.PASS and not self.has_expectations

    def to_dict(self) -> dict[str, Any]:
        merged = {"results": sum(self.parts.values()), "left_out": self.left_out}
        merged_of = {"statuses": self.parts, "since": text_of(self.since)}
        return super().to_dict() | {"merged": merged | merged_of}


def segment_key(segment: Segment) -> str | None:
    """Encode a segment as text that is the same whatever types an engine gave its values."""
    if segment is None:
        return None
    pairs = sorted(segment.items())
    return plain_json({name: None if value is None else text_of(value) for name, value in pairs})


class CommandReport(Struct, kw_only=True):
    """The base of each command's report. `problems` are failures to record or deliver."""

    problems: list[str] = []
    notes: list[str] = []
    # A usage error after which the report is still shown.
    mistake: str | None = None
    # For each error that `problems` may quote, its form without any text from the data.
    redactions: dict[str, str] = {}
    # Who may read the files that it is written to.
    access: Access = PUBLIC

    def statuses(self) -> Iterable[Status]:
        raise NotImplementedError

    def contents(self) -> dict[str, Any]:
        """Return the command's own keys of the JSON output."""
        raise NotImplementedError

    @property
    def status(self) -> Status:
        return Status.ERROR if self.problems else Status.worst(self.statuses())

    def redacted(self, problem: str) -> str:
        """Return a problem's text without any data in it, for an alert."""
        for error in sorted(self.redactions, key=len, reverse=True):
            problem = problem.replace(error, self.redactions[error])
        return problem

    def to_json(self, *, indent: int = 0) -> str:
        problems = {"problems": self.problems} if self.problems else {}
        return plain_json({"status": self.status, **self.contents(), **problems}, indent=indent)

    def to_dict(self) -> dict[str, Any]:
        """Return what `--format json` prints, with a Decimal where a float would lose digits."""
        found: dict[str, Any] = from_plain_json(self.to_json())
        return found

    def raise_for_status(self) -> None:
        """Raise DataQualityError if anything failed or could not be measured."""
        if self.status in (Status.FAIL, Status.ERROR):
            raise DataQualityError("\n".join([*self.failure_lines(), *self.problems]), self)

    def failure_lines(self) -> Iterable[str]:
        """Return a line for each thing that did not pass."""
        raise NotImplementedError


class Report(CommandReport, kw_only=True):
    """All results of one run. `statements` is the SQL that ran, or that a dry run would run."""

    run_id: str
    results: list[Result]
    is_dry_run: bool = False
    seconds: float = 0.0
    statements: list[str] = []
    # Only in a dry run.
    scans: list[PlannedScan] = []
    # Only in a dry run, and only of engines that bill by the scan.
    reads: list[TableReads] = []
    files: list[str] = []

    def statuses(self) -> Iterable[Status]:
        return (result.status for result in self.results)

    def contents(self) -> dict[str, Any]:
        results = [result.to_dict() for result in self.results]
        reads = [each._asdict() for each in self.reads]
        scans = [each._asdict() for each in self.scans]
        planned = (
            {"scans": scans, "sql": self.statements, "reads": reads} if self.is_dry_run else {}
        )
        return {"run_id": self.run_id, "results": results, **planned}

    def failure_lines(self) -> Iterable[str]:
        return (str(result) for result in self.results if result.status.is_bad)
