import re
from collections.abc import Sequence
from typing import Annotated

from msgspec import Struct, field

from dqcli.model.fragments import mentioned
from dqcli.model.keys import InvalidKey, Sql, doc
from dqcli.prepare.formulas import Formula
from dqcli.prepare.rows import Item, Rows
from dqcli.prepare.steps.base import Context, Step

_WORDS = re.compile(r"(?!(null|true|false|current_\w+)$)[^\W\d][\w -]*", re.IGNORECASE)


class Branch(Struct, frozen=True):
    """One case of an if-then-else."""

    test: Annotated[Sql | None, doc("A SQL condition.")] = field(default=None, name="if")
    then: Annotated[Sql | None, doc("The value where it is true.")] = None
    rest: Annotated[Sql | None, doc("The value where none is.")] = field(default=None, name="else")

    def __post_init__(self) -> None:
        if not self.test and (self.then or not self.rest):
            raise InvalidKey("then", "A branch needs 'if' and 'then', or 'else'.")


class Derive(Step, frozen=True):
    """Adds or replaces columns. Each may use those before it."""

    columns: Annotated[
        dict[str, Sql | tuple[Branch, ...]], doc("`{name: SQL}`, or branches of if, then and else.")
    ]

    name = "derive"
    short = "columns"
    is_always_short = True

    def __post_init__(self) -> None:
        for name, branches in self.columns.items():
            if isinstance(branches, tuple) and not (
                branches and branches[0].test and not any(b.rest for b in branches[:-1])
            ):
                raise InvalidKey("columns", f"'{name}' needs an 'if' first, and any 'else' last.")

    def apply(self, rows: Rows, context: Context) -> Rows:
        pending: dict[str, Item] = {}
        for name, given in self.columns.items():
            sql = _case(given, [*rows.names, *pending]) if isinstance(given, tuple) else given
            if mentioned(sql, pending):
                rows, pending = rows.having(pending), {}
            pending[name] = Formula(sql, rows).item()
        return rows.having(pending)


def _case(branches: Sequence[Branch], columns: Sequence[str]) -> str:
    """YAML drops the quotes of 'high', so words are text where every outcome is text."""
    outcomes = [sql for branch in branches for sql in (branch.then, branch.rest) if sql]
    words = {
        sql: f"'{sql}'" for sql in outcomes if _WORDS.fullmatch(sql) and not mentioned(sql, columns)
    }
    if not all(sql in words or re.fullmatch("'[^']*'", sql) for sql in outcomes):
        words = {}

    def outcome(sql: str | None) -> str:
        return words.get(sql, sql) if sql else "NULL"

    cases = " ".join(f"WHEN {b.test} THEN {outcome(b.then)}" for b in branches if b.test)
    return f"CASE {cases} ELSE {outcome(branches[-1].rest)} END"
