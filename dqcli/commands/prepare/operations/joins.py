"""Joins two tables on their keys, for `join` and `merge`."""

from collections.abc import Iterable, Sequence
from typing import Annotated, NamedTuple

import sqlalchemy as sa

from dqcli.commands.prepare.query import casts
from dqcli.commands.prepare.query.cte import INTEGER, Cte, SelectItem, select_from, select_sql
from dqcli.commands.prepare.step_base import Input, Step, StepCheckFailed, StepContext
from dqcli.model.display import plural, show
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.model.tables import fold_name
from dqcli.model.yaml_keys import InvalidKey, doc
from dqcli.sql.elements import Expr, QualifiedColumn, flag, raw_sql

LEFT, RIGHT = "own", "other"
# Starts the names of the columns that hold the keys, cast to a common type.
_HELPER = "dq_key_"


class KeyedStep(Step, frozen=True, kw_only=True):
    """The base of the steps that join another table."""

    table: Annotated[Input, doc("The other table, file or data set.")]
    key: Annotated[
        tuple[str, ...] | dict[str, str], doc("The columns to match, or `{here: there}`.")
    ]
    columns: Annotated[
        tuple[str, ...], doc("The other table's columns to take; all by default.")
    ] = ()
    prefix: Annotated[str, doc("Put before the names of the columns that are taken.")] = ""
    suffix: Annotated[str, doc("Put after them.")] = ""
    fan_out: Annotated[bool, doc("Let a row match several, and so be repeated.")] = False

    def __post_init__(self) -> None:
        if not self.key:
            raise InvalidKey("key", "Name at least one column in 'key'.")

    def inputs(self) -> Sequence[Input]:
        return [self.table]

    def checked_join(self, rows: Cte, context: StepContext) -> "KeyJoin":
        """Set up the join, report how its keys match, and refuse it if it would repeat rows."""
        other = context.rows_of(self.table)
        named = self.key.items() if isinstance(self.key, dict) else ((c, c) for c in self.key)
        keys = {rows.column(own).name: _column_there(other, its) for own, its in named}
        taken = other.matching(self.columns or ["*"])
        labels = {f"{self.prefix}{c}{self.suffix}": c for c in taken if c not in keys.values()}
        known = set(map(fold_name, rows.names))
        if clashes := [label for label in labels if fold_name(label) in known]:
            raise MeasureError(
                f"Both tables have {', '.join(map(repr, clashes[:10]))}. Give the other table's "
                "columns a 'prefix' or 'suffix', or list the wanted ones in 'columns'."
            )
        if context.is_dry_run:
            return KeyJoin(rows, other, keys, labels)
        if not self.fan_out:
            other = other.snapshot([*keys.values(), *labels.values()])
        join = KeyJoin(rows, other, keys, labels)
        found = join.count_matches()
        # A row inserted meanwhile could match a key that the other table repeats.
        may_fan_out_later = found.repeated_unmatched and not self.fan_out
        if may_fan_out_later and (snapshot := rows.snapshot()) is not rows:
            join = KeyJoin(snapshot, other, keys, labels)
            found = join.count_matches()
        context.note_join(found.unmatched, found.unmatched_keys, found.unused)
        if found.repeated and not self.fan_out:
            raise join.fan_out_error(found.repeated)
        return join


def _column_there(other: Cte, wanted: str) -> str:
    try:
        return other.column(wanted).name
    except MeasureError as error:
        raise MeasureError(f"In the other table: {error}", redacted=error.redacted) from None


class MatchCounts(NamedTuple):
    """How the keys of two tables match. The last two count keys that the other table repeats."""

    unmatched: int
    unmatched_keys: int
    unused: int
    repeated: int
    repeated_unmatched: int


class KeyJoin:
    """A join. `keys` maps own columns to the other's, and `taken` new names to its columns."""

    def __init__(self, own: Cte, other: Cte, keys: dict[str, str], taken: dict[str, str]) -> None:
        self.ctes, self.keys, self.taken = own.ctes, keys, taken
        read = [casts.to_common_type([(own, a), (other, b)], casts.key) for a, b in keys.items()]
        self.helpers = [f"{_HELPER}{number}" for number in range(len(keys))]
        self._sides = [
            (rows, {helper: pair[side] for helper, pair in zip(self.helpers, read, strict=True)})
            for side, rows in enumerate((own, other))
        ]
        self.own, self.other = own, other

    def joined(self, how: str, *, fan_out: bool) -> Cte:
        own = self._side(0, self.own.names)
        other = self._side(1, self.taken.values(), self.ctes.generator.lookup_fence)
        from_sql = self._from_clause(own, how, other)
        rows = select_from(self.ctes, self._items(own, other), from_sql, [own, other])
        rows.unique = None if fan_out else self.own.unique
        return rows

    def merged(self) -> Cte:
        """Write a full outer join, as two left joins where the engine has none."""
        fence = self.ctes.generator.lookup_fence
        own, other = self._side(0, self.own.names, fence), self._side(1, self.taken.values(), fence)
        items = dict(self._items(own, other))
        for column, helper in zip(self.keys, self.helpers, strict=True):
            either = sa.func.coalesce(QualifiedColumn(LEFT, helper), QualifiedColumn(RIGHT, helper))
            items[column] = own.item(helper)._replace(value=either)
        if self.ctes.generator.has_full_join:
            from_sql = self._from_clause(own, "FULL", other)
        else:
            right = self._from_clause(own, "RIGHT", other)
            right += f"\nWHERE {LEFT}.{self.helpers[0]} IS NULL"
            unmatched = select_sql(self.ctes, items.items(), right)
            from_sql = f"{self._from_clause(own, 'LEFT', other)}\nUNION ALL\n{unmatched}"
        return select_from(self.ctes, list(items.items()), from_sql, [own, other])

    def count_matches(self) -> MatchCounts:
        """Count unmatched and repeated keys, reading only the key columns."""
        key_counts, is_complete = self._key_counts()
        own, other = key_counts.c.dq_own, key_counts.c.dq_other
        is_matched = is_complete & (own > raw_sql(0)) & (other > raw_sql(0))
        totals = (
            flag(~is_matched) * own,
            flag(~is_matched & (own > raw_sql(0))),
            flag(~is_matched) * other,
            flag(is_matched & (other > raw_sql(1))),
            flag(is_complete & ~is_matched & (other > raw_sql(1))),
        )
        (found,) = self.ctes.fetch(sa.select(*map(sa.func.sum, totals)).select_from(key_counts))
        return MatchCounts(*(int(number or 0) for number in found))

    def fan_out_error(self, keys: int) -> StepCheckFailed:
        key_counts, is_complete = self._key_counts()
        own, other = key_counts.c.dq_own, key_counts.c.dq_other
        repeated = sa.select(*key_counts.c[tuple(self.helpers)], other).where(
            is_complete, own > raw_sql(0), other > raw_sql(1)
        )
        problem = (
            f"The join would repeat rows: the other table has several for {plural(keys, 'value')} "
            f"of {', '.join(self.keys)}"
        )
        example = "".join(
            f", such as {times:,} for {', '.join(map(show, key))}"
            for *key, times in self.ctes.fetch(repeated.limit(1))
        )
        remedy = "Summarize it first, add to 'key', or set 'fan_out: true'."
        return StepCheckFailed(f"{problem}{example}. {remedy}", redacted=f"{problem}. {remedy}")

    def _key_counts(self) -> tuple[sa.Subquery, Expr]:
        """Return a query of each key's row count on either side, and a test that it has no NULL."""
        sides = []
        for side, (rows, keys) in enumerate(self._sides):
            counts = [sa.func.count() if side == which else raw_sql(0) for which in (0, 1)]
            query = rows.select(
                *(item.value.label(helper) for helper, item in keys.items()),
                *map(sa.label, ("dq_own", "dq_other"), counts),
            )
            sides.append(query.group_by(*(raw_sql(n + 1) for n in range(len(keys)))))
        both = sa.union_all(*sides).subquery("dq_sides")
        helpers = [both.c[helper] for helper in self.helpers]
        sums = (sa.func.max(both.c[side]).label(side) for side in ("dq_own", "dq_other"))
        key_counts = sa.select(*helpers, *sums).group_by(*helpers).subquery("dq_keys")
        return key_counts, sa.and_(*(key_counts.c[helper].is_not(None) for helper in self.helpers))

    def _side(self, side: int, columns: Iterable[str], fence: str = "") -> Cte:
        """Select these columns of one side, 0 for own and 1 for the other, and its keys."""
        rows, keys = self._sides[side]
        items = [*((column, rows.item(column)) for column in columns), *keys.items()]
        for helper, key in keys.items():
            digest = rows.generator.lookup_digest(key.value) if key.kind is Kind.TEXT else None
            if digest is not None:
                items.append((f"{helper}_digest", SelectItem(digest, INTEGER)))
        return rows.project(items, fence)

    def _items(self, own: Cte, other: Cte) -> list[tuple[str, SelectItem]]:
        wanted = [(c, LEFT, own, c) for c in self.own.names]
        wanted += [(label, RIGHT, other, column) for label, column in self.taken.items()]
        return [
            (label, rows.item(column)._replace(value=QualifiedColumn(alias, column)))
            for label, alias, rows, column in wanted
        ]

    def _from_clause(self, own: Cte, how: str, other: Cte) -> str:
        tables = [f"{own.alias} {LEFT}", f"{other.alias} {RIGHT}"]
        if how == "RIGHT":
            how, tables = "LEFT", tables[::-1]
        shared = [name for name in own.names if name.startswith(_HELPER) and name in other.names]
        equal = " AND ".join(f"{LEFT}.{helper} = {RIGHT}.{helper}" for helper in shared)
        return f"{tables[0]}\n{how} JOIN {tables[1]} ON {equal}"
