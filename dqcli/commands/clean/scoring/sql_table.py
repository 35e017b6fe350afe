"""Presents a table in memory to DuckDB, so that SQL sees its columns as it does in `dq run`."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from dqcli.commands.clean.table import NULL, TextColumn, TextTable
from dqcli.io.formats.duckdb_sql import full_match
from dqcli.io.formats.file_table import FileTable
from dqcli.model.kinds import Kind
from dqcli.parsing.date_patterns import ANY_TIME
from dqcli.sql.columns import ColumnType, ReadAs, Values
from dqcli.sql.connect import query_error
from dqcli.sql.dialects.duckdb import DuckDB
from dqcli.sql.elements import STAR, Expr, QualifiedColumn, Query, RewrittenSql, name, sql_text
from dqcli.sql.mixed_columns import with_mixed_columns
from dqcli.sql.relation import Relation, SelfParsingColumn

_DAY = 86_400


class SqlTable:
    """One query, built on `table`, that runs on any table with the same vocabularies."""

    def __init__(self, table: TextTable, build: Callable[[Relation], Query]) -> None:
        self._columns = [_SqlColumn(column, f"dq_c{at}_") for at, column in enumerate(table)]

        def fetch(query: Query) -> Sequence[Any]:
            return self._run(_text(query), table)

        cells = Relation(DuckDB(), sa.table("dq_cells").alias(name("T")), "T", self._columns, fetch)
        typed = [cells.user_sql_value(column).label(name(column.name)) for column in self._columns]
        self._sql = _text(build(with_mixed_columns(cells).derived(cells.select(STAR, *typed))))

    def query(self, table: TextTable) -> Sequence[Any]:
        return self._run(self._sql, table)

    def _run(self, sql: str, table: TextTable) -> Sequence[Any]:
        import duckdb

        arrays = {"dq_any": pa.nulls(len(table))}
        for column in self._columns:
            codes = table[column.name].codes
            rows = pa.array(codes, mask=codes == NULL)
            arrays |= {key: own.take(rows) for key, own in column.arrays.items() if key in sql}
        try:
            cursor = _database().cursor().register("dq_cells", pa.table(arrays))
            for column in self._columns:
                if column.vocabulary_name in sql:
                    cursor.register(column.vocabulary_name, column.vocabulary())
            return list(cursor.execute(sql).fetchall())
        except duckdb.Error as error:
            raise query_error(error) from None


class _SqlColumn(SelfParsingColumn):
    """A column whose texts are parsed once each. `arrays` has its text and values by code."""

    is_untyped_text = True

    def __init__(self, column: TextColumn, prefix: str) -> None:
        super().__init__(column.name, ColumnType(Kind.TEXT), f"{prefix}text")
        self._column, self._prefix, self._format = column, prefix, column.format
        texts: list[Any] = column.vocabulary.texts
        if column.kind is Kind.BOOLEAN:
            texts = [text if text.strip().lower() in ("true", "false") else None for text in texts]
        self.arrays = {self.cell: pa.array(texts, pa.string())}
        self.vocabulary_name = f"{prefix}vocabulary"
        self._parse = cache(self._values)

    def vocabulary(self) -> Any:
        """Return `arrays` as a table, without the code of NULL."""
        return pa.table(self.arrays).slice(NULL + 1)

    def looked_up(self, text: Expr, reading: ReadAs) -> Expr:
        self._parse(reading)
        own, value = self.vocabulary_name, self._key(reading)
        is_own_text = QualifiedColumn(own, self.cell) == text
        found = sa.select(QualifiedColumn(own, value)).select_from(sa.table(name(own)))
        return found.where(is_own_text).scalar_subquery()

    def inferred_kind(self) -> Kind:
        return self._format.kind if len(self._column.vocabulary) > 1 else Kind.OTHER

    def is_declared(self) -> bool:
        stored = self._format.stored.kind
        return self._format.is_declared or stored.is_number or stored.is_time

    def looks_like_time_or_number(self, text: Expr) -> tuple[Expr, Expr]:
        is_time: Expr = RewrittenSql(partial(full_match, pattern=ANY_TIME), text)
        if self._format.dates.formats:
            is_time |= self._parse(ReadAs.TIME).value.is_not(None)
        return is_time, RewrittenSql(FileTable.number_like, text)

    def parsed(self, relation: Relation, reading: ReadAs) -> Values | None:
        return self._parse(reading) if reading in (ReadAs.NUMBER, ReadAs.TIME) else None

    def _key(self, reading: ReadAs) -> str:
        return self._prefix + reading.name.lower()

    def _values(self, reading: ReadAs) -> Values:
        key = self._key(reading)
        self.arrays[key], type = self._times() if reading is ReadAs.TIME else self._numbers()
        return Values(QualifiedColumn("T", key), type, QualifiedColumn("T", self.cell).is_not(None))

    def _times(self) -> tuple[Any, ColumnType]:
        is_day = self._format.kind is Kind.DATE or not np.nansum(self._column.seconds() % _DAY)
        kind = Kind.DATE if is_day and self._format.kind is not Kind.TIMESTAMP else Kind.TIMESTAMP
        return typed_values(self._column, kind), ColumnType(kind)

    def _numbers(self) -> tuple[Any, ColumnType]:
        """Decimals stay exact, so that 0.1 + 0.2 = 0.3 holds."""
        is_float, read = self._format.stored.kind is Kind.FLOAT, self._format.numbers.plain
        parse = (lambda text: text if text in ("inf", "-inf") else read(text)) if is_float else read
        plain = pa.array(self._column.vocabulary.derive("plain", parse, None), pa.string())
        parts = pc.extract_regex(plain, r"(?P<whole>[^.eE]*)\.?(?P<scale>\d*)(?P<exponent>.*)")
        whole, scale, exponent = (pc.max(pc.binary_length(p)).as_py() or 0 for p in parts.flatten())
        is_float |= exponent > 0 or whole > DuckDB.max_digits
        if (type := DuckDB().number_type(whole, scale, is_float)).kind is Kind.FLOAT:
            return plain.cast(pa.float64()), type
        exact = plain.cast(pa.decimal128(DuckDB.max_digits, scale))
        return exact if scale or whole > 18 else exact.cast(pa.int64()), type


def typed_values(column: TextColumn, kind: Kind) -> Any:
    """Return an Arrow array of each code's value of this kind, or NULL. Decimals become floats."""
    texts = column.vocabulary.texts
    if kind is Kind.BOOLEAN:
        return pa.array([text.lower() in ("true", "t", "1", "yes") for text in texts])
    if not (kind.is_number or kind.is_time):
        return pa.array(texts)
    if kind.is_number:
        numbers = pa.array(column.numbers(), from_pandas=True)
        return numbers.cast(pa.int64(), safe=False) if kind is Kind.INTEGER else numbers
    micros = pa.array(np.rint(column.seconds() * 1e6), from_pandas=True)
    times = micros.cast(pa.int64(), safe=False).cast(pa.timestamp("us"))
    return times.cast(pa.date32()) if kind is Kind.DATE else times


def _text(query: Query) -> str:
    return sql_text(query, DuckDB().engine_on(_database().cursor).dialect, with_values=True)


@cache
def _database() -> Any:
    import duckdb

    return duckdb.connect(config={"enable_external_access": False})
