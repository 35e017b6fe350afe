"""What every quality term provides."""

from typing import ClassVar, NamedTuple, Protocol

from msgspec import Struct

from dqcli.clean.array_ops import Flags, Floats, Ints, ints
from dqcli.clean.candidates import Candidates, Codes
from dqcli.clean.scoring.criteria import Criterion
from dqcli.clean.table import TextTable

VIOLATION = 30.0
"""What one violation costs in nats, the unit of evidence: far more than any plausible slip."""


class TermResult(Struct, frozen=True):
    """One term on one table: its unweighted count or number, and the rows that break it.

    `singletons`, `smooth`, `sql` and `python` have no offending rows.
    """

    label: str
    value: float
    violating_rows: Ints


class Footprints(NamedTuple):
    """What each move's score depends on.

    Two moves touch if they lock the same resource, and either lock is exclusive. The scores of
    moves that do not touch add up.
    """

    candidate: Ints
    resource: Ints
    exclusive: Flags


class Scorer(Protocol):
    """Scores moves against one table from arrays alone, so that it can be sent to a worker."""

    def reads(self, candidates: Candidates) -> bool: ...

    def change(self, candidates: Candidates) -> Floats: ...

    def footprints(self, candidates: Candidates) -> Footprints: ...

    def narrow(self, rows: Ints, candidates: Candidates) -> "Scorer":
        """What is needed for any merger of these moves, whose rows are places in `rows`."""


class QualityTerm:
    """A criterion on one version of a table. Its cost is in violations, before its weight."""

    # A soft term can tip the balance, but is never itself a reason to change a cell.
    is_soft: ClassVar[bool] = False
    # Whether it has a scorer, by which moves that touch are scored together.
    has_interactions: ClassVar[bool] = False

    def __init__(self, criterion: Criterion, table: TextTable) -> None:
        self.criterion = criterion
        self.table = table
        self.weight = criterion.weight
        self.columns = self.read_columns()

    def read_columns(self) -> list[str]:
        return self.criterion.method.columns_in(self.table.names)

    @property
    def label(self) -> str:
        return f"{self.criterion.method.name} {', '.join(self.columns)}"

    @property
    def codes(self) -> Codes:
        return {name: self.table[name].codes for name in self.columns}

    @property
    def always_holds(self) -> bool:
        return False

    def violating_rows(self) -> Ints:
        return ints([])

    def result(self) -> TermResult:
        rows = self.violating_rows()
        return TermResult(self.label, len(rows), rows)

    def cost(self) -> float:
        return self.result().value

    def change(self, candidates: Candidates) -> Floats:
        """How each move alone would change the cost, found from the rows that it touches."""
        scorer = self.scorer()
        assert scorer is not None
        return scorer.change(candidates)

    def scorer(self) -> Scorer | None:
        return None
