"""The input, settings and result of a repair search."""

from collections.abc import Callable, Sequence
from typing import Annotated

from msgspec import Struct

from dqcli.commands.clean.operators.base import Operator
from dqcli.commands.clean.repairs import CellChange, Repair
from dqcli.commands.clean.scoring.term_specs import Criterion
from dqcli.commands.clean.table import TextTable
from dqcli.model.yaml_keys import doc


class Trust(Struct, frozen=True):
    """Who reported each row."""

    column: Annotated[str, doc("The column that says who reported a row.")]
    prefer: Annotated[tuple[str, ...], doc("The reporters whose values win.")] = ()


class SearchSettings(Struct, frozen=True):
    """How the search runs."""

    seconds: Annotated[float, doc("When to stop with the best plan so far.", gt=0)] = 600
    workers: Annotated[int | None, doc("Blocks searched at once; by default, cores.", ge=1)] = None
    seed: Annotated[int, doc("Decides the samples that the search draws.", ge=0)] = 0
    cluster: Annotated[str | None, doc("The address of a Dask scheduler to search on.")] = None
    block: Annotated[tuple[str, ...], doc("Columns whose values cut the rows into blocks.")] = ()
    confidence: Annotated[
        float, doc("How probable a repair must be beside its rivals.", gt=0.5, lt=1)
    ] = 0.95
    operator_seconds: Annotated[
        float | None, doc("How long one operator may take; by default half of `seconds`.", gt=0)
    ] = None


class RepairProblem(Struct, frozen=True):
    """A table with its quality criteria. `examples` are verified rows, matched by `key`."""

    table: TextTable
    quality: Sequence[Criterion]
    operators: Sequence[Operator] | None = None
    key: Sequence[str] = ()
    protect: Sequence[str] = ()
    trust: Trust | None = None
    examples: TextTable | None = None
    settings: SearchSettings = SearchSettings()


class Assessment(Struct, frozen=True):
    """A table's total quality (lower is better), and each term's count."""

    total: float
    terms: list[float]


class SearchProgress(Struct, frozen=True):
    """The state of the search after one round."""

    round: int
    repairs: int
    quality: float


OnProgress = Callable[[SearchProgress], None]


class SearchResult(Struct, frozen=True):
    """The plan and its effect. If time ran out, `converged` is false and it is the best so far."""

    plan: list[Repair]
    cleaned: TextTable
    changes: list[CellChange]
    before: Assessment
    after: Assessment
    converged: bool
    notes: list[str]
