"""The base class of repair operators, and helpers for writing one."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, ClassVar

from msgspec import Struct

from dqcli.commands.clean.array_ops import Ints, ints
from dqcli.commands.clean.error_model.error_rates import ErrorRates
from dqcli.commands.clean.repairs import Bound
from dqcli.commands.clean.scoring.quality_function import QualityFunction
from dqcli.commands.clean.table import Cell, TextColumn
from dqcli.model.yaml_keys import doc

LOSSLESS = 1.0
"""The edit cost of reformatting a value without changing its meaning."""
REQUESTED = -10.0
"""The edit cost of a repair that the spec asks for: it is made unless it violates a term."""


class RoundState(Struct, frozen=True):
    """The search's state in this round. `repair_counts` is keyed by (operator, column)."""

    quality: QualityFunction
    editable: Sequence[str]
    error_rates: ErrorRates
    repair_counts: Counter[tuple[str, str]]


class Proposals(Struct, frozen=True):
    """A batch of proposals: in each of `rows`, set each column in `values` to the new cell.

    A proposal extends to every row that matches its own in those columns and in `where`. If `where`
    is None it covers only its row, and those with equal `together` form one candidate. `reason`
    takes a proposal's index. Without a `cost`, the error model computes one.
    """

    rows: Ints
    values: Mapping[str, Sequence[Cell]]
    reason: str | Callable[[int], str]
    where: tuple[str, ...] | None = ()
    cost: float | Sequence[float] | None = None
    bound: Bound | None = None
    together: Ints | None = None


class Operator(Struct, frozen=True, kw_only=True):
    """Proposes repairs for one column at a time. Its fields are its keys in YAML."""

    column: Annotated[
        tuple[str, ...], doc("Columns, or patterns with *; by default all that it fits.")
    ] = ()

    name: ClassVar[str]
    # Operators that guess start later, once safer repairs have revealed the error rates.
    first_round: ClassVar[int] = 0
    # Whether it runs where the spec lists no operators.
    is_default: ClassVar[bool] = True
    # Whether its proposals depend only on the column, and so can be cached until that changes.
    is_local: ClassVar[bool] = False

    @property
    def label(self) -> str:
        return self.name

    def sweep(self) -> Sequence[Any]:
        """Return its settings from strict to loose, one per round. The last one repeats."""
        return (None,)

    def propose(self, state: RoundState, column: TextColumn, setting: Any) -> Iterable[Proposals]:
        raise NotImplementedError


def rewrites(
    column: TextColumn,
    changes: Iterable[tuple[int, Cell]],
    reason: str,
    cost: float | Sequence[float] | None = None,
    bound: Bound | None = None,
) -> Proposals:
    """Propose replacing each (code, new cell) everywhere in the column."""
    pairs = list(changes)
    rows = column.first_rows(ints([code for code, _ in pairs]))
    values = {column.name: [new for _, new in pairs]}
    return Proposals(rows, values, reason, cost=cost, bound=bound)
