"""Writes the drafts of tables, views and files, which are published together later."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import repeat
from pathlib import Path
from typing import BinaryIO

import sqlalchemy as sa

from dqcli.commands.prepare.config.datasets import DatasetOutput
from dqcli.commands.prepare.query import casts
from dqcli.commands.prepare.query.cte import INTEGER, Cte, SelectItem
from dqcli.io.formats.base import FileFormat, Rows, WriteOptions
from dqcli.io.formats.paths import is_gzip
from dqcli.io.formats.registry import format_of, suffix_of
from dqcli.io.publish.files import Files
from dqcli.io.publish.tables import Target
from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.sql.columns import ColumnType
from dqcli.sql.elements import STAR, Expr, NativeType


def draft_table(rows: Cte, output: DatasetOutput, target: Target, *, is_read_again: bool) -> int:
    """Build a table's draft, and return its number of rows."""
    ctes, draft = rows.ctes, target.writer.sql_name(output.place.draft)

    def create(_: object) -> int:
        if not rows.dialect.is_loosely_typed:
            return ctes.write_rows(rows.alias, lambda query: f"CREATE TABLE {draft} AS\n{query}")
        # SQLite would not give the columns their types by itself.
        types = {name: column.type for name, column in rows.columns.items()}
        ctes.run(f"CREATE TABLE {draft} ({ctes.column_definitions(types)})")
        return ctes.write_rows(rows.alias, lambda query: f"INSERT INTO {draft}\n{query}")

    written = target.draft(output.place, create)
    ctes.tables.setdefault(rows.alias, draft)
    if is_read_again:
        ctes.analyze(draft)
    return written


def draft_view(rows: Cte, output: DatasetOutput, target: Target) -> None:
    """Note a view's definition, once sure that other programs could read it."""
    if rows.ctes.session is not target or not rows.ctes.is_self_contained(rows.alias):
        raise MeasureError(
            "A view cannot read a file, another source, or the result of 'statistics' and its kin. "
            "Make the output a table."
        )
    private = rows.generator.private_calls
    if private and private.search(rows.ctes.query(rows.alias, inline=True)):
        raise MeasureError(
            "Other programs could not read this view: it samples, or reads text as numbers or "
            "dates, with functions that dq adds to the engine. Make the output a table."
        )
    query = sa.select(STAR).select_from(rows.ctes.subquery(rows.alias, inline=True))
    target.define_view(output.place, query)


def draft_file(rows: Cte, output: DatasetOutput, files: Files) -> int:
    """Write a file's draft, by DuckDB if it knows the format, and return its number of rows."""
    name = output.table.name
    format = format_of(name)
    with files.writing(output.path) as draft:
        if format.copy_options is None:
            return _write_fetched(rows, format, draft, output.path)
        rows = _without_huge_integers(rows) if suffix_of(name) == "parquet" else rows
        options = format.copy_options + (", COMPRESSION gzip" if is_gzip(Path(name)) else "")
        path = draft.name.replace("'", "''")
        to = f"'{path}' ({options}, USE_TMP_FILE false)"
        with _as_os_error(draft.name):
            rows = _sorted(rows)
            return rows.ctes.write_rows(rows.alias, lambda query: f"COPY ({query}) TO {to}")


def dry_run_sql(rows: Cte, output: DatasetOutput | None) -> str:
    """Write the SQL that would make the output, without drafts or temporary tables."""
    ctes = rows.ctes
    query = ctes.query(rows.alias, inline=True)
    if output is None or output.kind == "file":
        return query
    place = ".".join(map(ctes.quote, filter(None, reversed(output.place))))
    return f"CREATE {output.kind.upper()} {place} AS\n{query}"


@contextmanager
def _as_os_error(draft: str) -> Iterator[None]:
    """Turn DuckDB's error about a draft into an OSError, which `Files` explains."""
    try:
        yield
    except MeasureError as error:
        if cause := re.search(rf'{re.escape(Path(draft).name)}\\?": ([\w ]+)', str(error)):
            raise OSError(cause[1]) from None
        raise


def _sorted(rows: Cte) -> Cte:
    """Sort grouped rows, which would otherwise come in another order in each run."""
    order = [rows.ctes.sql(casts.key(rows, column).value) for column in rows.unique or ()]
    return rows.with_columns({}, f"ORDER BY {', '.join(order)}") if order else rows


def _write_fetched(rows: Cte, format: FileFormat, draft: BinaryIO, path: Path) -> int:
    rows, most = _sorted(rows), format.max_rows
    values = map(_plain_value, repeat(rows), rows.names, rows.describe())
    found = rows.fetch(rows.select(*values).limit(most and most + 1))
    if most and len(found) > most:
        raise MeasureError(
            f"{path.name} can hold {most:,} rows, and would have more. Write it as CSV or Parquet."
        )
    format.write(Rows(rows.names, found), draft, WriteOptions(path))
    return len(found)


def _plain_value(rows: Cte, column: str, type: ColumnType) -> Expr:
    read = rows.dialect.text if type.kind in (Kind.TEXT, Kind.OTHER) else rows.dialect.in_utc
    return read(rows.cell(column), type)


def _without_huge_integers(rows: Cte) -> Cte:
    """Narrow DuckDB's 128-bit integers, which Parquet would get as floats."""
    types = zip(rows.names, rows.describe(), strict=True)
    huge = [c for c, type in types if type.kind is Kind.INTEGER and (type.digits or 0) > 18]
    if not huge:
        return rows
    (largest,) = rows.fetch(rows.select(*(sa.func.max(sa.func.abs(rows.cell(c))) for c in huge)))
    changes = {}
    for column, size in zip(huge, largest, strict=True):
        narrow = NativeType("BIGINT" if (size or 0) < 2**63 else "DECIMAL(38, 0)")
        changes[column] = SelectItem(sa.cast(rows.cell(column), narrow), INTEGER)
    narrowed = rows.with_columns(changes)
    narrowed.unique = rows.unique
    return narrowed
