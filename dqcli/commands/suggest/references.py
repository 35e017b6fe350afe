"""Which columns refer to another table's key: by declaration or by name, and then by value."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import PurePath
from typing import NamedTuple

import sqlalchemy as sa

from dqcli.commands.suggest.column_names import is_identifier, stem, vocabulary, words
from dqcli.commands.suggest.columns import ColumnProfile
from dqcli.commands.suggest.probe import Probe, Question
from dqcli.commands.suggest.profile import TableProfile
from dqcli.methods.base import Parent
from dqcli.methods.reference import Reference
from dqcli.model.errors import MeasureError
from dqcli.model.tables import Table

_MOST_ORPHANS = 0.05
_LAYERS = vocabulary("dim dimension fact fct stg raw ref tbl lookup")


class Link(NamedTuple):
    child: TableProfile
    columns: tuple[str, ...]
    parent: Table
    keys: tuple[str, ...]
    values: int = 0
    orphans: int = 0


def references(profiles: Sequence[TableProfile], probe: Probe) -> list[Link]:
    """For each column, the first likely parent that has its values, or all but a few."""
    likely = [
        link
        for child in profiles
        for link in (*_declared(child, profiles, probe), *_by_name(child, profiles))
    ]
    questions = {link: _question(link) for link in likely}
    probe.ask(questions.values())
    found: dict[tuple[TableProfile, tuple[str, ...]], Link] = {}
    for link, question in questions.items():
        if answer := question.answer:
            values, orphans = answer["count"] - answer["nulls"], answer["orphans"]
            if values and orphans <= _MOST_ORPHANS * values:
                found.setdefault(link[:2], link._replace(values=values, orphans=orphans))
    return list(found.values())


def title(table: Table) -> str:
    """A table's name, or a file's without its folder, wildcards and endings."""
    if table.source:
        return table.name
    path = PurePath(table.name)
    return path.name.partition(".")[0].replace("*", "").strip("-_ ") or path.parent.name


def _question(link: Link) -> Question:
    method = Reference(key=link.columns, references=Parent(link.parent.name, link.keys))
    return Question(link.child.table, method, "nulls orphans", parent=link.parent)


def _declared(
    child: TableProfile, profiles: Sequence[TableProfile], probe: Probe
) -> Iterator[Link]:
    table, declared = child.table, []
    if table.source is None:
        return
    # Not every engine can say.
    with suppress(MeasureError), probe.sources.session(table.source).connection() as connection:
        declared = sa.inspect(connection).get_foreign_keys(table.name, table.database)
    for key in declared:
        own, its = tuple(key["constrained_columns"]), tuple(key["referred_columns"])
        parent = Table(
            key["referred_table"], table.source, key["referred_schema"] or table.database
        )
        if len(own) == len(its):
            yield Link(child, own, parent, its)


def _by_name(child: TableProfile, profiles: Sequence[TableProfile]) -> Iterator[Link]:
    keys = [(parent, key) for parent in profiles if parent is not child for key in parent.keys]
    for column in child.measured:
        fitting = [
            (rank, at)
            for at, (parent, key) in enumerate(keys)
            if (rank := _likeness(column, key, parent.table, is_own_key=column in child.keys))
        ]
        for _, at in sorted(fitting):
            parent, key = keys[at]
            yield Link(child, (column.name,), parent.table, (key.name,))


def _likeness(
    column: ColumnProfile, key: ColumnProfile, parent: Table, *, is_own_key: bool
) -> int | None:
    """1 where the name has the parent's in it, 2 where it is just the key's, or else None."""
    if column.kind.is_time != key.kind.is_time:
        return None
    own, its = stem(column.name), stem(key.name)
    thing = stem(" ".join(word for word in words(title(parent)) if word not in _LAYERS))
    if thing and (own == thing or own.endswith(its if its.startswith(thing) else thing + its)):
        return 1
    is_specific = len(words(key.name)) > 1 or not (key.is_whole and is_identifier(key.name))
    return 2 if own == its and is_specific and not is_own_key else None
