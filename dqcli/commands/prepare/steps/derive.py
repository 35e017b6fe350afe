import re
from collections.abc import Sequence
from typing import Annotated

from msgspec import Struct, field

from dqcli.commands.prepare.formulas.formula import Formula
from dqcli.commands.prepare.query.cte import FLOAT, Cte, SelectItem
from dqcli.commands.prepare.step_base import Step, StepContext
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.model.yaml_keys import InvalidKey, Sql, doc
from dqcli.sql.lexer import mentioned_columns

# Outcomes that look like text, and those such as 18-25, 50+ and 007 that nobody means as numbers.
_WORDS = re.compile(r"(?!(null|true|false|current_\w+)$)[^\W\d][\w /-]*", re.IGNORECASE)
_CODES = re.compile(r"\d+(-\d+)+|\d+\+|[<>]=? ?\d+|0\d+")


class Branch(Struct, frozen=True):
    """One case of an if-then-else."""

    test: Annotated[Sql | None, doc("A SQL condition.")] = field(default=None, name="if")
    then: Annotated[Sql | None, doc("The value where it is true.")] = None
    rest: Annotated[Sql | None, doc("The value where none is.")] = field(default=None, name="else")

    def __post_init__(self) -> None:
        if not self.test and (self.then or not self.rest):
            raise InvalidKey("then", "A branch needs 'if' and 'then', or 'else'.")


class DeriveStep(Step, frozen=True):
    """Adds or replaces columns. Each may use those before it."""

    columns: Annotated[
        dict[str, Sql | tuple[Branch, ...]], doc("`{name: SQL}`, or branches of if, then and else.")
    ]

    short = "columns"
    is_always_short = True

    def __post_init__(self) -> None:
        for name, branches in self.columns.items():
            if isinstance(branches, tuple) and not (
                branches and branches[0].test and not any(b.rest for b in branches[:-1])
            ):
                raise InvalidKey("columns", f"'{name}' needs an 'if' first, and any 'else' last.")

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        pending: dict[str, SelectItem] = {}
        for name, given in self.columns.items():
            sql = _case(given, [*rows.names, *pending]) if isinstance(given, tuple) else given
            if mentioned_columns(sql, pending):
                rows, pending = _with(rows, pending), {}
            formula = Formula(sql, rows)
            if formula.aggregates:
                raise MeasureError(
                    f"'{name}' has the aggregate {formula.aggregates[0]}(). Add OVER () after it "
                    "to give each row the figure of all, or use 'summarize'."
                )
            pending[name] = formula.item()
        return _with(rows, pending)


def _with(rows: Cte, computed: dict[str, SelectItem]) -> Cte:
    """Add the computed columns. A NaN, such as the root of -1, becomes NULL."""
    rows = rows.with_columns(computed)
    rows.describe()
    items = {name: rows.item(name) for name in computed if rows.kind(name) is Kind.FLOAT}
    cleaned = {
        name: SelectItem(value, item.type)
        for name, item in items.items()
        if (value := rows.dialect.without_nan(item.value, FLOAT)) is not item.value
    }
    return rows.with_columns(cleaned) if cleaned else rows


def _case(branches: Sequence[Branch], columns: Sequence[str]) -> str:
    """Write branches as a CASE. YAML drops the quotes of 'high', so bare words may be text."""
    outcomes = [sql for branch in branches for sql in (branch.then, branch.rest) if sql]
    words = {
        sql for sql in outcomes if _WORDS.fullmatch(sql) and not mentioned_columns(sql, columns)
    }
    codes = set(filter(_CODES.fullmatch, outcomes))
    texts = words | codes | {sql for sql in outcomes if codes and sql.isdigit()}
    if not all(sql in texts or re.fullmatch("'[^']*'|(?i:null)", sql) for sql in outcomes):
        texts = codes

    def outcome(sql: str | None) -> str:
        return f"'{sql}'" if sql in texts else sql or "NULL"

    cases = " ".join(f"WHEN {b.test} THEN {outcome(b.then)}" for b in branches if b.test)
    return f"CASE {cases} ELSE {outcome(branches[-1].rest)} END"
