"""The shapes of the suite's data: tables, and the tests to run on them."""

from collections.abc import Callable
from itertools import zip_longest
from typing import NamedTuple

from tests.conformance import oracle

ROW_NUMBER = "n"


class Table:
    """Each column is its type and then its values; short ones are filled up with NULLs."""

    def __init__(self, name, **columns):
        self.name = name
        self.types = {ROW_NUMBER: "int"} | {name: type for name, (type, *_) in columns.items()}
        cells = zip_longest(*(values for _, *values in columns.values()))
        self.rows = [dict(zip(self.types, (n, *row), strict=True)) for n, row in enumerate(cells)]

    def values(self, column):
        return [row[column] for row in self.rows]


class Sql(NamedTuple):
    """Users' SQL, and what it means in Python."""

    text: str
    meaning: Callable

    def __call__(self, subject):
        return self.meaning(subject)


class Parent(NamedTuple):
    """`read` makes a parent's value the child's kind, where the two differ."""

    table: Table
    columns: tuple[str, ...] = ("x",)
    read: Callable = lambda value: value

    def keys(self):
        rows = map(oracle.without_nan, self.table.rows)
        return [tuple(self.read(row[name]) for name in self.columns) for row in rows]


class Case:
    """A definition and its load. The column is `x` unless it says otherwise."""

    def __init__(self, method, label="", load=None, **keys):
        self.name = f"{method}-{label}" if label else method
        self.load = load or {}
        self.definition = {"method": method, **keys}
        if method not in ("rule", "sql") and "key" not in keys:
            self.definition.setdefault("column", "x")


class Trap:
    """A table on which engines are known to differ, and the cases that would show it.

    `needs` names what an engine must be able to store, where the columns' types do not tell.
    """

    def __init__(self, table, *cases, needs=(), name=None):
        self.name = name or table.name
        self.table = table
        self.cases = {case.name: case for case in cases}
        self.needs = {*needs, *table.types.values()}
        assert len(self.cases) == len(cases), "two cases have one name"

    def only(self, names):
        return Trap(self.table, *map(self.cases.get, names), needs=self.needs, name=self.name)

    @property
    def tables(self):
        parents = (case.definition.get("references") for case in self.cases.values())
        return list(dict.fromkeys([self.table, *(parent.table for parent in parents if parent)]))
