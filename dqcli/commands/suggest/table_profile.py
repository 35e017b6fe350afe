"""Profiles a table: its first rows suggest tests, which are then measured on all rows."""

from collections.abc import Collection, Iterator
from datetime import date
from decimal import Decimal
from functools import partial
from itertools import islice

from msgspec import Struct

from dqcli.commands.suggest import column_names, keys
from dqcli.commands.suggest.column_profile import MAX_CODES, ColumnProfile
from dqcli.commands.suggest.patterns import DOMINANT, infer_pattern
from dqcli.commands.suggest.trial_run import Probe, Question, values_of
from dqcli.execution.loads.loader import first_rows
from dqcli.masking.policy import MaskingPolicy
from dqcli.methods.amount import Amount
from dqcli.methods.code import Code
from dqcli.methods.complete import Complete
from dqcli.methods.freshness import Freshness
from dqcli.methods.range import Range
from dqcli.methods.size import Size
from dqcli.methods.text import Text
from dqcli.methods.unique import Unique
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.model.loads import Load
from dqcli.model.tables import Table
from dqcli.sql.columns import Field, ReadAs
from dqcli.sql.relation import Relation

_MAX_KEYS_TRIED = 3
_SAMPLED_CELLS = 500_000
_SAMPLED_ROWS = (500, 5_000)
# Quartiles only size the margins, which is not worth sorting a large table for.
_FIRST_ROWS = Load("limit", size=Decimal(100_000))


class TableProfile(Struct, eq=False):
    table: Table
    columns: list[ColumnProfile]
    rows: int = 0
    compound_key: tuple[str, ...] = ()

    @property
    def measured(self) -> list[ColumnProfile]:
        return [column for column in self.columns if column.error is None]

    @property
    def keys(self) -> list[ColumnProfile]:
        """The columns in which no value, or hardly any, repeats."""
        return [
            column
            for column in self.measured
            if (found := column.answer("key"))
            and found["duplicates"] <= keys.MAX_DUPLICATES * column.present
        ]

    def problems(self) -> Iterator[str]:
        for column in self.columns:
            if column.error:
                yield f"'{column.name}' of {self.table} has no tests. {column.error.redacted}"


def profile(table: Table, probe: Probe, policy: MaskingPolicy) -> TableProfile:
    if policy.hides_names_of(table):
        raise MeasureError(" ".join(policy.notes))
    relation = probe.relation(table)
    found = TableProfile(table, _sampled(relation, policy.hidden(table, list(relation.columns))))
    size, has_key = Question(table, Size(), "count"), False
    for column in found.measured:
        column.questions = _guesses(table, column, is_first=not has_key)
        has_key |= "key" in column.questions
    probe.ask([size, *(q for column in found.measured for q in column.questions.values())])
    if size.error:
        raise size.error
    found.rows = size.answer["count"]
    for column in found.measured:
        column.error = column.questions["basics"].error
    _loosen_patterns(found, probe)
    if not found.keys:
        found.compound_key = _compound_key(found, probe)
    return found


def _sampled(relation: Relation, masked: Collection[str]) -> list[ColumnProfile]:
    fewest, most = _SAMPLED_ROWS
    size = min(most, max(fewest, _SAMPLED_CELLS // max(1, len(relation.columns))))
    relation = first_rows(relation, size, (), descending=False)
    columns = [ColumnProfile(name, has_mask=name in masked) for name in relation.columns]
    fields = {}
    for column in columns:
        try:
            column.kind = relation.columns[column.name].inferred_kind()
            column.is_padded = relation.columns[column.name].is_padded()
            if column.kind is not Kind.OTHER:
                fields[column] = _readable_field(relation, column)
        except MeasureError as error:
            column.error = error
    for column, values in zip(fields, values_of(relation, [*fields.values()]), strict=True):
        column.sample = values
    return columns


def _readable_field(relation: Relation, column: ColumnProfile) -> Field:
    """Return the column's field, or raise if a file's notation is ambiguous."""
    field = relation.field(column.name, ReadAs.TEXT if column.is_text else ReadAs.of(column.kind))
    relation.read(field)
    return field


def _guesses(table: Table, column: ColumnProfile, *, is_first: bool) -> dict[str, Question]:
    """Return, by topic, the methods that may suit the column and the metrics that would tell."""
    name, pattern, ask = column.name, None, partial(Question, table)
    asked = {"basics": ask(Complete(column=name), "nulls")}
    if column.is_amount:
        asked["basics"] = ask(Amount(column=name), "nulls min max invalid")
        asked["quartiles"] = ask(Amount(column=name), "p25 p50 p75", _FIRST_ROWS)
    elif column.kind.is_time:
        asked["basics"] = ask(Freshness(column=name), "nulls oldest newest")
        asked["dates"] = ask(Range(column=name, range=(date.min, None)), "invalid")
    is_text = column.is_text and not column.is_amount
    if (is_text or column.is_whole) and len(column.seen) <= MAX_CODES:
        asked["codes"] = ask(Code(column=name), "frequencies")
    if is_text or (column.is_whole and column_names.is_label(name)):
        pattern = infer_pattern(column.texts, is_masked=column.looks_personal)
    if pattern:
        asked["pattern"] = ask(Text(column=name, pattern=pattern), "invalid")
    if keys.may_be_key(column, pattern, is_first=is_first):
        asked["key"] = ask(Unique(column=name), "duplicates")
    return asked


def _loosen_patterns(found: TableProfile, probe: Probe) -> None:
    """Retry failed patterns more loosely: a sorted table's first rows may be unusually alike."""

    def fails(question: Question, column: ColumnProfile) -> bool:
        return not question.answer or question.answer["invalid"] > (1 - DOMINANT) * column.present

    looser = {}
    for column in found.measured:
        if "pattern" in column.questions and fails(column.questions["pattern"], column):
            del column.questions["pattern"]
            pattern = infer_pattern(column.texts, is_masked=True, is_loose=True)
            method = Text(column=column.name, pattern=pattern)
            looser[column] = Question(found.table, method, "invalid")
    probe.ask(looser.values())
    for column, question in looser.items():
        if not fails(question, column):
            column.questions["pattern"] = question


def _compound_key(found: TableProfile, probe: Probe) -> tuple[str, ...]:
    complete = [column for column in found.measured if not column.nulls]
    for key in islice(keys.compound_keys(complete), _MAX_KEYS_TRIED):
        probe.ask([question := Question(found.table, Unique(key=key), "duplicates")])
        if question.answer.get("duplicates") == 0:
            return key
    return ()
