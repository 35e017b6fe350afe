"""Resolves the spec's column names and patterns against the input's columns."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from dqcli.commands.clean.operators.custom import CustomOperator
from dqcli.commands.clean.scoring.term_specs import Smooth
from dqcli.commands.clean.spec.file import CleanSpec
from dqcli.commands.clean.spec.terms import TermSpec, with_distinct_ids
from dqcli.methods.base import Method, Subject
from dqcli.model.errors import MeasureError, Position
from dqcli.model.kinds import Kind
from dqcli.model.tables import find_column, match_columns
from dqcli.sql.columns import Column, ColumnType, ReadAs, TableSchema


def _parses_values(method: Method, names: Iterable[str]) -> bool:
    """Whether a method parses numbers or times, so that an ambiguous format is an error."""
    if method.user_sql() or method.parent() or not method.metrics:
        return bool(method.user_sql()) or isinstance(method, Smooth)
    shape = TableSchema(Column(name, ColumnType(Kind.TEXT)) for name in names)
    fields = (f for each in method.aggregates(Subject(shape)).values() for f in each.reads() or ())
    return any(field.reading in (ReadAs.NUMBER, ReadAs.TIME) for field in fields)


class ColumnRoles:
    """The input's columns by role. Keys are in the spec's order, and the others in the table's.

    - `display_names` has each column of the input, with what reports may call it.
    - `searched` columns are given to the search, which may change the `editable` ones.
    - `parsed` columns are read as numbers or times by some term.
    - `fingerprinted` columns identify the table that a plan was found on.
    """

    def __init__(
        self, spec: CleanSpec, display_names: Mapping[str, str], masked: frozenset[str]
    ) -> None:
        self._spec, self.display_names, self.masked = spec, display_names, masked
        self.names = names = list(display_names)
        self.terms = list(with_distinct_ids(self._expanded_terms()))
        keys = spec.keys
        self.key = self._match("key", keys.key)
        protected = [*self.key, *self._match("protect", keys.protect)]
        self.dedupe = (self._match("dedupe", keys.dedupe.key) or names) if keys.dedupe else []
        named = self._read_by(self.terms)
        self.editable = [name for name in named if name not in protected]
        self.parsed = self._read_by(t for t in self.terms if _parses_values(t.method, names))
        self.fingerprinted = self._ordered([*named, *self.key])
        self.searched = self._ordered([*named, *self._consulted()]) or names[:1]

    def also_search(self, columns: Iterable[str]) -> None:
        self.searched = self._ordered([*self.searched, *columns])

    def measured(self) -> list[str]:
        """Return the searched columns, and those that a term refers to within the input itself."""
        columns = list(self.searched)
        for term in self.terms:
            if (parent := term.method.parent()) and term.check.parent == self._spec.input:
                columns += [find_column(name, self.names) for name in parent.column]
        return self._ordered(columns)

    def _expanded_terms(self) -> Iterator[TermSpec]:
        for term in self._spec.terms:
            with at_position(term.check.position):
                yield from term.expand_pattern(self.display_names)

    def _read_by(self, terms: Iterable[TermSpec]) -> list[str]:
        columns = []
        for term in terms:
            with at_position(term.check.position):
                columns += term.columns_in(self.names)
        return self._ordered(columns)

    def _consulted(self) -> list[str]:
        """Return the other columns that the search reads. A custom operator reads them all."""
        keys, operators = self._spec.keys, self._spec.operators or ()
        wanted = [name for each in operators for name in (*each.column, *getattr(each, "by", ()))]
        return [
            *self._match("operators", wanted),
            *(self.names if any(isinstance(each, CustomOperator) for each in operators) else ()),
            *(self.key if keys.examples else ()),
            *self._match("trust", [keys.trust.column] if keys.trust else []),
            *self._match("search", keys.search.block),
        ]

    def _match(self, key: str, patterns: Iterable[str]) -> list[str]:
        """Return the columns that match the patterns under one of the spec's keys."""
        with at_position(self._spec.node(key).position):
            found = (name for pattern in patterns for name in match_columns(pattern, self.names))
            return list(dict.fromkeys(found))

    def _ordered(self, columns: Iterable[str]) -> list[str]:
        chosen = set(columns)
        return [name for name in self.names if name in chosen]


@contextmanager
def at_position(position: Position | None) -> Iterator[None]:
    """Prefix any MeasureError with the position in the YAML that caused it."""
    try:
        yield
    except MeasureError as error:
        redacted = f"{position}: {error.redacted}"
        raise MeasureError(f"{position}: {error}", redacted=redacted) from None
