import re
from typing import Annotated, Any, Literal

import sqlalchemy as sa
from msgspec import field

from dqcli.commands.prepare.query import casts
from dqcli.commands.prepare.query.cte import Cte, SelectItem
from dqcli.commands.prepare.step_base import ColumnStep, StepContext
from dqcli.config.yaml_nodes import Node
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.model.yaml_keys import InvalidKey, doc
from dqcli.sql.elements import Expr, raw_sql

# 007 is a code, and stays text.
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,17})(\.\d+)?")


class RecodeStep(ColumnStep, frozen=True, kw_only=True):
    """Replaces listed values by others."""

    values: Annotated[dict[str, str | None], doc("`{old: new}`. An empty new value is NULL.")]
    rest: Annotated[str | None, doc("What unlisted values become.")] = field(
        default=None, name="else"
    )
    only: Annotated[bool, doc("Unlisted values become NULL; `else: null` says the same.")] = False
    type: Annotated[Literal["text"] | None, doc("Keep new values such as 1 as text.")] = None

    other_forms = (
        {"type": "object", "maxProperties": 1, "additionalProperties": {"type": "object"}},
    )

    @classmethod
    def expand(cls, node: Node) -> Node:
        keys = node.mapping("The step 'recode'")
        if len(keys) == 1 and (column := next(iter(keys))) not in ("column", "values"):
            return Node(
                {"column": Node(column, node.position), "values": keys[column]}, node.position
            )
        is_null = "else" in keys and keys["else"].value is None
        return node.having(only=Node("true", node.position)) if is_null else node

    def __post_init__(self) -> None:
        if not self.values:
            raise InvalidKey("values", "List at least one value, as {old: new}.")

    def apply(self, rows: Cte, context: StepContext) -> Cte:
        columns = rows.matching(self.column)
        return self.with_results(rows, {column: self._recoded(rows, column) for column in columns})

    def _recoded(self, rows: Cte, column: str) -> SelectItem:
        key, kind = casts.lookup_key(rows, column), rows.kind(column)
        olds = [rows.generator.literal(casts.parse_value(old, kind, column)) for old in self.values]
        texts = [new for new in (*self.values.values(), self.rest) if new is not None]
        replaces_all = self.only or self.rest is not None
        new_kind = self._kind_of(texts, kind)
        if new_kind.is_number and not kind.is_number and not replaces_all:
            _refuse_unlisted(rows, column, key.value.not_in(olds))
            replaces_all = True
        news = {t: casts.constant(rows, casts.parse_value(t, new_kind, column)) for t in texts}
        kept = key
        if new_kind is Kind.TEXT and kind is not Kind.TEXT:
            kept = casts.as_text(rows, column)

        def new(text: str | None) -> Any:
            return sa.null() if text is None else news[text].value

        cases = [
            (key.value == old, new(n)) for old, n in zip(olds, self.values.values(), strict=True)
        ]
        # NULL is no unlisted value: it stays.
        if self.rest is not None:
            cases.append((key.value.is_not(None), new(self.rest)))
        rest = None if replaces_all else kept.value
        outcomes = [*news.values(), *([] if replaces_all and news else [kept])]
        type = casts.widest_type(outcomes)
        return SelectItem(sa.case(*cases, else_=rest), type, key.is_raw and not replaces_all)

    def _kind_of(self, texts: list[str], kind: Kind) -> Kind:
        if self.type:
            return Kind.TEXT
        if not texts or (kind.is_time and all(re.match(r"\d{4}-\d\d-", text) for text in texts)):
            return kind
        return Kind.DECIMAL if all(map(_NUMBER.fullmatch, texts)) else Kind.TEXT


def _refuse_unlisted(rows: Cte, column: str, is_unlisted: Expr) -> None:
    if rows.fetch(rows.select(raw_sql(1)).where(is_unlisted).limit(1)):
        raise MeasureError(
            f"The new values are numbers, and '{column}' has others that are not listed. "
            "List them, say what they become with 'else', or set 'type: text'."
        )
