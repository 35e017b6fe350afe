"""The base class and interfaces of quality terms."""

from functools import cached_property
from typing import ClassVar, NamedTuple, Protocol

from dqcli.commands.clean.array_ops import Flags, Floats, Ints
from dqcli.commands.clean.candidates import Candidates, Codes
from dqcli.commands.clean.grouping import group_sum
from dqcli.commands.clean.scoring.term_specs import Criterion
from dqcli.commands.clean.table import TextTable

VIOLATION = 30.0
"""The cost of one violation in nats, which is far above the cost of any plausible edit."""


class Footprints(NamedTuple):
    """The resources (cells, keys, residuals) on which each candidate's score depends.

    Candidates conflict if they share a resource and either use is exclusive. Otherwise their scores
    add up.
    """

    owner: Ints
    resource: Ints
    exclusive: Flags


class Scorer(Protocol):
    """Scores candidates from arrays alone, so that it can be sent to a worker."""

    def reads(self, candidates: Candidates) -> bool: ...

    def change(self, candidates: Candidates) -> Floats: ...

    def footprints(self, candidates: Candidates) -> Footprints: ...

    def narrow(self, rows: Ints, candidates: Candidates) -> "Scorer":
        """Return a scorer cut down to `rows`, which these candidates' row numbers index."""


class QualityTerm:
    """One criterion on one version of a table. Its cost is in violations, before weighting."""

    # A soft term can break a tie, but never justifies a repair by itself.
    is_soft: ClassVar[bool] = False
    # Whether it has a `Scorer`, because conflicting candidates must be scored together.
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

    def count(self) -> float:
        """Return the figure that is reported: the violations, or a query's number."""
        raise NotImplementedError

    def cost(self) -> float:
        return self.count()

    def change(self, candidates: Candidates) -> Floats:
        """Return each candidate's effect on the cost, computed from the rows that it edits."""
        scorer = self.scorer()
        assert scorer is not None
        return scorer.change(candidates)

    def scorer(self) -> Scorer | None:
        """Return a scorer of combined candidates, if the term `has_interactions`."""
        return None


class RowTerm(QualityTerm):
    """A term that judges each row by that row's cells alone."""

    def broken(self, table: TextTable) -> Flags:
        """Flag the violating rows of a table that has the term's columns."""
        raise NotImplementedError

    @cached_property
    def _broken_now(self) -> Flags:
        return self.broken(self.table)

    def count(self) -> float:
        return int(self._broken_now.sum())

    def change(self, candidates: Candidates) -> Floats:
        touched = candidates.touched_rows(self.codes)
        columns = zip(self.codes, touched.after, strict=True)
        after = self.broken(TextTable(self.table[name].with_codes(new) for name, new in columns))
        change = after.astype(float) - self._broken_now[touched.row]
        return group_sum(touched.owner, change, candidates.count)
