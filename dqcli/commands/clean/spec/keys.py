"""The YAML keys of a cleaning spec."""

from decimal import Decimal
from typing import Annotated, Literal, Self

from msgspec import Struct

from dqcli.commands.clean.search.problem import SearchSettings, Trust
from dqcli.config.common_keys import CommonKeys, Location
from dqcli.config.definitions import Limits
from dqcli.config.yaml_nodes import Node
from dqcli.model.expectations import Level
from dqcli.model.values import Duration, parse_number
from dqcli.model.yaml_keys import doc

Columns = tuple[str, ...]


class Share(Decimal):
    """A fraction from 0 to 1, written as 20% or 0.2."""

    @classmethod
    def parse(cls, text: str) -> Self:
        digits = text.strip().removesuffix("%")
        share = cls(Decimal(parse_number(digits)) / (1 if digits == text.strip() else 100))
        if not 0 <= share <= 1:
            raise ValueError(f"'{text}' is not a share. Write it like 20% or 0.2.")
        return share


class Dedupe(Struct, frozen=True):
    """Drops repeated rows."""

    key: Annotated[Columns, doc("The columns that make rows the same; by default all.")] = ()
    keep: Annotated[Literal["first", "last"], doc("Which of the same rows stays.")] = "first"


class TermKeys(Struct, frozen=True):
    """The keys of a quality term that do not depend on its method."""

    id: Annotated[str | None, doc("Its name in reports and in the store.")] = None
    weight: Annotated[float, doc("How much it counts beside the other terms.", gt=0)] = 1.0
    expect: Annotated[
        dict[str, tuple[str | Limits, ...]] | None, doc("Bounds that the cleaned table must keep.")
    ] = None
    alert: Annotated[Level, doc("The level of bounds that name none.")] = "error"
    mask: Annotated[bool, doc("Keep the column's values out of all but the cleaned table.")] = False


class CleanKeys(CommonKeys, frozen=True, kw_only=True):
    """A spec for `dq clean`."""

    input: Annotated[str | Location, doc("The table to clean.")]
    output: Annotated[str | Location | None, doc("Where the cleaned table goes.")] = None
    key: Annotated[Columns, doc("The columns that identify a row. They never change.")] = ()
    protect: Annotated[Columns, doc("Columns, or patterns with *, that never change.")] = ()
    quality: Annotated[Node, doc("What good data looks like: definitions as in a task file.")]
    operators: Annotated[Node | None, doc("What proposes repairs; by default, all.")] = None
    trust: Annotated[Trust | None, doc("Who reported each row.")] = None
    examples: Annotated[str | Location | None, doc("A few right rows, matched by `key`.")] = None
    search: Annotated[SearchSettings, doc("How the search runs.")] = SearchSettings()
    max_changes: Annotated[Share | None, doc("The share of any one column that may change.")] = None
    dedupe: Annotated[Dedupe | None, doc("Drops repeated rows.")] = None
    changes: Annotated[str | None, doc("A file that lists each changed cell.")] = None
    quarantine: Annotated[str | None, doc("A file for the rows that still break a term.")] = None
    max_quarantined: Annotated[Share, doc("The share of rows that may go there.")] = Share("0.1")
    plan: Annotated[str | None, doc("A YAML file for the repairs that were found.")] = None
    settle: Annotated[Duration, doc("How long a dropped file must be unchanged.")] = Duration(0, 2)
