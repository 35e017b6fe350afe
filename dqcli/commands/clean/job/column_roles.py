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
from dqcli.model.tables import match_columns
from dqcli.sql.columns import Column, ColumnType, ReadAs, TableSchema


def _reads_values(method: Method, names: Iterable[str]) -> bool:
    """Whether a method parses numbers or times, so that an ambiguous format is an error."""
    if method.user_sql() or method.parent() or not method.metrics:
        return bool(method.user_sql()) or isinstance(method, Smooth)
    shape = TableSchema(Column(name, ColumnType(Kind.TEXT)) for name in names)
    fields = (f for each in method.aggregates(Subject(shape)).values() for f in each.reads() or ())
    return any(field.reading in (ReadAs.NUMBER, ReadAs.TIME) for field in fields)


class ColumnRoles:
    """The input's columns by role: key, editable, masked and so on. Keys keep the spec's order."""

    def __init__(self, spec: CleanSpec, shown: Mapping[str, str], masked: frozenset[str]) -> None:
        """`shown` has each column of the input, with what reports may call it."""
        names, self.shown, self.masked = list(shown), shown, masked
        self._spec, self._names, keys = spec, names, spec.keys
        self.terms = list(with_distinct_ids(list(self._spread())))
        self.key = self._found("key", keys.key)
        self.protect = self._found("protect", keys.protect)
        self.dedupe = (self._found("dedupe", keys.dedupe.key) or names) if keys.dedupe else []
        named = self._read_by(self.terms)
        self.editable = [name for name in named if name not in (*self.key, *self.protect)]
        self.as_values = self._read_by(t for t in self.terms if _reads_values(t.method, names))
        self.identifying = self._ordered([*named, *self.key])
        self.searched = self._ordered([*named, *self._consulted()]) or list(names[:1])

    def also_search(self, columns: Iterable[str]) -> None:
        self.searched = self._ordered([*self.searched, *columns])

    def _spread(self) -> Iterator[TermSpec]:
        for term in self._spec.terms:
            with at_position(term.check.position):
                yield from term.spread_over(self.shown)

    def _read_by(self, terms: Iterable[TermSpec]) -> list[str]:
        columns = []
        for term in terms:
            with at_position(term.check.position):
                columns += term.columns_in(self._names)
        return self._ordered(columns)

    def _consulted(self) -> list[str]:
        """Return the other columns that the search reads. A custom operator reads them all."""
        keys, operators = self._spec.keys, self._spec.operators or ()
        wanted = [name for each in operators for name in (*each.column, *getattr(each, "by", ()))]
        return [
            *self._found("operators", wanted),
            *(self._names if any(isinstance(each, CustomOperator) for each in operators) else ()),
            *(self.key if keys.examples else ()),
            *self._found("trust", [keys.trust.column] if keys.trust else []),
            *self._found("search", keys.search.block),
        ]

    def _found(self, key: str, wanted: Iterable[str]) -> list[str]:
        with at_position(self._spec.node(key).position):
            found = (name for pattern in wanted for name in match_columns(pattern, self._names))
            return list(dict.fromkeys(found))

    def _ordered(self, columns: Iterable[str]) -> list[str]:
        chosen = set(columns)
        return [name for name in self._names if name in chosen]


@contextmanager
def at_position(position: Position | None) -> Iterator[None]:
    """Prefix any MeasureError with the position in the YAML that caused it."""
    try:
        yield
    except MeasureError as error:
        redacted = f"{position}: {error.redacted}"
        raise MeasureError(f"{position}: {error}", redacted=redacted) from None
