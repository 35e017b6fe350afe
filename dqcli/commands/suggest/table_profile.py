"""Profiles a table: its first rows suggest tests, which are then measured on all rows."""

from collections.abc import Collection, Iterator
from datetime import date
from decimal import Decimal
from functools import partial
from itertools import islice

from msgspec import Struct

from dqcli.commands.suggest import keys, name_hints
from dqcli.commands.suggest.column_profile import MAX_CODES, ColumnProfile
from dqcli.commands.suggest.measurements import Measurement, measure_all, values_of
from dqcli.commands.suggest.patterns import DOMINANT, infer_pattern
from dqcli.execution.loads.loader import first_rows
from dqcli.io.sources.open_sources import Sources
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
            if (found := column.metrics("key"))
            and found["duplicates"] <= keys.MAX_DUPLICATES * column.present
        ]

    def problems(self) -> Iterator[str]:
        for column in self.columns:
            if column.error:
                yield f"'{column.name}' of {self.table} has no tests. {column.error.redacted}"


def profile(table: Table, sources: Sources, policy: MaskingPolicy) -> TableProfile:
    if policy.hides_names_of(table):
        raise MeasureError(" ".join(policy.notes))
    # With every column, so that a file is parsed once for all measurements.
    opened = sources.table(table)
    relation = opened.relation(opened.readable_names())
    found = TableProfile(table, _sampled(relation, policy.hidden(table, list(relation.columns))))
    size, has_key = Measurement(table, Size(), "count"), False
    for column in found.measured:
        _plan_measurements(table, column, is_first=not has_key)
        has_key |= "key" in column.measurements
    measure_all(
        [size, *(m for column in found.measured for m in column.measurements.values())], sources
    )
    if size.error:
        raise size.error
    found.rows = size.metrics["count"]
    for column in found.measured:
        column.error = column.measurements["basics"].error
    _loosen_patterns(found, sources)
    if not found.keys:
        found.compound_key = _compound_key(found, sources)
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


def _plan_measurements(table: Table, column: ColumnProfile, *, is_first: bool) -> None:
    """Give the column a measurement for each method that its sample suggests."""
    name, planned, of = column.name, column.measurements, partial(Measurement, table)
    if column.is_amount:
        planned["basics"] = of(Amount(column=name), "nulls min max invalid")
        planned["quartiles"] = of(Amount(column=name), "p25 p50 p75", _FIRST_ROWS)
    elif column.kind.is_time:
        planned["basics"] = of(Freshness(column=name), "nulls oldest newest")
        planned["dates"] = of(Range(column=name, range=(date.min, None)), "invalid")
    else:
        planned["basics"] = of(Complete(column=name), "nulls")
    is_text = column.is_text and not column.is_amount
    if (is_text or column.is_whole) and len(column.sample_counts) <= MAX_CODES:
        planned["codes"] = of(Code(column=name), "frequencies")
    if is_text or (column.is_whole and name_hints.is_label(name)):
        column.pattern = infer_pattern(column.texts, is_masked=column.looks_personal)
    if column.pattern:
        planned["pattern"] = _pattern_measurement(table, column)
    if keys.may_be_key(column, is_first=is_first):
        planned["key"] = of(Unique(column=name), "duplicates")


def _pattern_measurement(table: Table, column: ColumnProfile) -> Measurement:
    return Measurement(table, Text(column=column.name, pattern=column.pattern), "invalid")


def _loosen_patterns(found: TableProfile, sources: Sources) -> None:
    """Retry failed patterns more loosely: a sorted table's first rows may be unusually alike."""
    failed = [column for column in found.measured if column.pattern and not _fits_pattern(column)]
    for column in failed:
        column.pattern = infer_pattern(column.texts, is_masked=True, is_loose=True)
        column.measurements["pattern"] = _pattern_measurement(found.table, column)
    measure_all([column.measurements["pattern"] for column in failed], sources)
    for column in failed:
        if not _fits_pattern(column):
            column.pattern = None


def _fits_pattern(column: ColumnProfile) -> bool:
    metrics = column.metrics("pattern")
    return bool(metrics) and metrics["invalid"] <= (1 - DOMINANT) * column.present


def _compound_key(found: TableProfile, sources: Sources) -> tuple[str, ...]:
    complete = [column for column in found.measured if not column.nulls]
    for key in islice(keys.compound_keys(complete), _MAX_KEYS_TRIED):
        measurement = Measurement(found.table, Unique(key=key), "duplicates")
        measure_all([measurement], sources)
        if measurement.metrics.get("duplicates") == 0:
            return key
    return ()
