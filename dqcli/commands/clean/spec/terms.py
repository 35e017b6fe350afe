"""Reads the `quality` and `operators` lists of a spec."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from dqcli.checks.check import Check
from dqcli.commands.clean.operators.base import Operator
from dqcli.commands.clean.operators.custom import CustomOperator
from dqcli.commands.clean.operators.registry import OPERATORS
from dqcli.commands.clean.scoring.term_specs import QUALITY_METHODS, Python
from dqcli.commands.clean.spec.keys import TermKeys
from dqcli.commands.clean.user_code import import_object
from dqcli.config.common_keys import Location
from dqcli.config.definitions import read_expectations, read_methods
from dqcli.config.project import Project
from dqcli.config.reader import NodeReader, check_keys
from dqcli.config.type_hints import keys_of
from dqcli.config.yaml_nodes import Node
from dqcli.methods.base import Method
from dqcli.model.errors import SpecError, suggestion
from dqcli.model.tables import Table, column_or_none, find_column, match_columns
from dqcli.sql.lexer import mentioned_columns


class TermSpec(Struct, frozen=True):
    """A quality term as the spec declares it. Its check has no implied expectations."""

    check: Check
    weight: float

    @property
    def method(self) -> Method:
        return self.check.method

    def columns_in(self, names: Sequence[str]) -> list[str]:
        return [
            *self.method.columns_in(names),
            *mentioned_columns(self.method.user_sql() or "", names),
        ]

    def subjects_in(self, names: Sequence[str]) -> list[str]:
        """Return the columns that it is about: its `column`, or else all that it reads."""
        own = getattr(self.method, "column", None)
        return [find_column(own, names)] if own else list(dict.fromkeys(self.columns_in(names)))

    def expand_pattern(self, display_names: Mapping[str, str]) -> list["TermSpec"]:
        """Expand a column pattern into one term per column, skipping the term's own keys.

        `display_names` has each of the table's columns, with what reports may call it.
        """
        names = list(display_names)
        if (pattern := self.check.open_pattern) is None:
            return [self]
        keys = {column_or_none(n, names) for n in self.method.named_columns() if n != pattern}
        columns = [column for column in match_columns(pattern, names) if column not in keys]
        return [replace(self, check=self.check.on_column(c, display_names[c])) for c in columns]


def read_terms(listed: Node, project: Project, input: Location, table: Table) -> list[TermSpec]:
    terms = [term for node in listed.items() for term in _terms(node, project, input, table)]
    if not terms:
        raise listed.mistake("List at least one term under 'quality'.")
    return terms


def with_distinct_ids(terms: Iterable[TermSpec]) -> Iterator[TermSpec]:
    """Number the second and later terms that have one id."""
    seen = Counter[str]()
    for term in terms:
        seen[id := term.check.id] += 1
        numbered = replace(term.check, id=f"{id}.{seen[id]}")
        yield term if seen[id] == 1 else replace(term, check=numbered)


def _terms(node: Node, project: Project, input: Location, table: Table) -> Iterator[TermSpec]:
    reader = project.reader
    applied = read_methods(node, reader, keys_of(TermKeys), QUALITY_METHODS)
    keys = reader.part(node, TermKeys, "A quality term")
    for method, entry in applied:
        if isinstance(method, Python):
            _check_loads(node, partial(import_object, method.function))
        own = getattr(method, "column", None)
        is_pattern = entry is not None and "*" in entry
        suffix = None if is_pattern else entry if keys.id else own
        check = Check(
            id=".".join(filter(None, [keys.id or method.name, suffix])),
            method=method,
            table=table,
            expect=read_expectations(node.get("expect"), reader, method, keys.alert),
            suite=project.suite,
            parent=project.parent(method.parent(), input, node),
            open_pattern=entry if is_pattern else None,
            position=node.position,
        )
        yield TermSpec(check, keys.weight)


def read_operator(node: Node, reader: NodeReader) -> Operator:
    """Read an entry of `operators`: a mapping with `use`, or just the name."""
    if isinstance(node.value, str):
        node = Node({"use": node}, node.position)
    entries = dict(node.mapping("An operator"))
    if node.get("use") is None:
        raise node.mistake(f"An operator needs the key 'use'.{suggestion('', OPERATORS)}")
    named = entries.pop("use")
    use = reader.read(named, str, "'use'")
    if ":" in use:
        return _custom(use, node, entries, reader)
    if use.lower() not in OPERATORS:
        remedy = f"{suggestion(use, OPERATORS)} A class of your own is written 'module:Class'."
        raise named.mistake(f"There is no operator '{use}'.{remedy}")
    operator, what = OPERATORS[use.lower()], f"The operator '{use}'"
    check_keys(node, ["use", *keys_of(operator)], what)
    return reader.part(node, operator, what)


def _custom(use: str, node: Node, entries: dict[str, Node], reader: NodeReader) -> CustomOperator:
    columns = entries.pop("column", None)
    custom = CustomOperator(
        use=use,
        column=(columns and reader.read(columns, tuple[str, ...], "'column'")) or (),
        parameters={key: reader.read(value, Any, f"'{key}'") for key, value in entries.items()},
    )
    _check_loads(node, custom.load)
    return custom


def _check_loads(node: Node, load: Callable[[], object]) -> None:
    """Load a user's code now, to report a failure at its line of the spec."""
    try:
        load()
    except SpecError as error:
        raise node.mistake(str(error)) from None
