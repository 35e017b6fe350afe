"""Loads, which choose the rows that a test measures, and what incremental ones remember."""

from collections.abc import Callable, Collection, Sequence
from datetime import date, datetime
from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Struct

from dqcli.model.values import is_number, text_of, utc
from dqcli.model.yaml_keys import InvalidKey, Sql, doc

# The watermarks from the first to the second, both included.
Span = tuple[Any, Any]


class Load(Struct, frozen=True):
    """Which rows are measured."""

    type: Annotated[Literal["full", "limit", "sample", "latest"], doc("How rows are chosen.")] = (
        "full"
    )
    condition: Annotated[Sql | None, doc("A SQL condition, applied before the type.")] = None
    size: Annotated[Decimal | None, doc("limit: a number of rows. sample: a share.", ge=0)] = None
    sort_key: Annotated[tuple[str, ...], doc("limit: the columns that order the rows.")] = ()
    sort_dir: Annotated[Literal["asc", "desc"], doc("limit: the direction.")] = "asc"
    key: Annotated[tuple[str, ...], doc("sample: the hashed columns.")] = ()
    watermark: Annotated[str | None, doc("latest: a column that grows with new rows.")] = None

    def checked(self) -> "Load":
        """Validate the load, and drop the keys that its type ignores so that equal loads match."""
        if self.type == "latest":
            if not self.watermark:
                raise InvalidKey("type", "A 'latest' load needs 'watermark': a growing column.")
            return Load("latest", self.condition, watermark=self.watermark)
        if self.type == "full":
            return Load("full", self.condition)
        if self.size is None:
            raise InvalidKey("type", f"A '{self.type}' load needs a 'size'.")
        if self.type == "limit":
            if self.size % 1 or self.size >= 2**63:
                raise InvalidKey("size", "The size of a limit is a whole number of rows.")
            limit = Load("limit", self.condition, self.size, self.sort_key, self.sort_dir)
            return limit if self.size else Load("full", self.condition)
        if not 0 < self.size <= 1:
            raise InvalidKey("size", "The size of a sample is a share above 0 and up to 1.")
        sample = Load("sample", self.condition, self.size, key=self.key)
        return sample if self.size < 1 else Load("full", self.condition)


class WatermarkRange(NamedTuple):
    """The rows in a range of watermarks, as they were when last counted, `age` runs ago.

    `checksum` is the sum of a hash of each row's watermark and tested columns.
    """

    low: Any
    high: Any
    rows: int
    checksum: int
    age: int = 0


class TableState(NamedTuple):
    """What an engine reported about a table when a mark was stored."""

    # A digest of the names of its files or other storage, and their number.
    storage: str | None = None
    files: int = 0
    version: str | None = None
    # Its rows past the mark, and the others. On PostgreSQL, `rows` is all ever written.
    rows_past: int = 0
    rows: int | None = None
    # PostgreSQL's oldest running transaction, and the number of those that had ended.
    oldest: int = 0
    ended: int | None = None


class Mark(Struct, frozen=True):
    """How far a `latest` load has come, and what the table held up to there."""

    value: Any = None
    # How many rows had that value. Only a mark without `ranges` needs it.
    rows: int = 0
    # Whether rows past the mark were measured already, as those dated after the run are.
    ahead: bool = False
    # In rising order. Each also stands for the gap below it.
    ranges: tuple[WatermarkRange, ...] = ()
    # Where there is no value: whether the table had rows, so that having none is a finding.
    had_rows: bool = False
    table: TableState = TableState()
    # Which of the test's columns, by position, have their values left out of the checksums.
    masked: tuple[int, ...] = ()
    # Of a batch's start: what it measured below the value.
    late: tuple[Span, ...] = ()


class Start(NamedTuple):
    """A test's stored mark and, if its batch has run before, where that first started."""

    mark: Mark = Mark()
    batch: Mark | None = None
    # Picks, of the table's columns, those whose values the next mark must not depend on.
    masked: Callable[[Sequence[str]], Collection[str]] = lambda names: ()


class LastRun(Struct, frozen=True):
    """The last run of a test on one batch, as `--due` needs it.

    `test` is a digest of all that the verdict depended on but the data. The run `is_postdated` if
    `--now` put it in the future.
    """

    at: datetime
    test: str
    has_passed: bool
    is_postdated: bool


class Coverage(Struct, frozen=True):
    """Which rows a result measured, as far as comparing and merging results depends on it.

    A `latest` load covers the watermarks past `after` up to `through`, and the `late` spans below
    them. It `overlaps` where it also took rows that an earlier result has counted, and has
    `restarted` where it found the table reloaded or emptied.
    """

    load: str = "full"
    sample: str | None = None
    limit_reached: bool = False
    after: Any = None
    through: Any = None
    overlaps: bool = False
    late: tuple[Span, ...] = ()
    restarted: bool = False


def mark_order(value: Any) -> tuple[Any, ...]:
    """Return a sort key for watermarks, with None first. It survives a change of type."""
    if value is None:
        return ()
    if isinstance(value, date):
        return "time", utc(value)
    return ("number", value) if is_number(value) else ("text", text_of(value))
