"""The drafts of tables, views and files, which are published together once all are sound."""

from pathlib import Path

import sqlalchemy as sa

from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.prepare import readings
from dqcli.prepare.datasets import Output
from dqcli.prepare.rows import INTEGER, Item, Rows
from dqcli.publish.files import Files
from dqcli.publish.tables import Target
from dqcli.sql.elements import STAR, Named

_FORMATS = {
    ".csv": "FORMAT csv, HEADER",
    ".txt": "FORMAT csv, HEADER",
    ".tsv": "FORMAT csv, HEADER, DELIMITER '\t'",
    ".json": "FORMAT json, ARRAY",
    ".jsonl": "FORMAT json",
    ".parquet": "FORMAT parquet",
}


def draft_table(rows: Rows, output: Output, target: Target, *, is_read_again: bool) -> int:
    """Returns the number of rows."""
    shop, draft = rows.shop, target.writer.spell(output.place.draft)
    with target.drafting(output.place):
        counts = [shop.run(sql) for sql in _creation(rows, draft)]
    shop.store(rows.alias, output.place.draft.table())
    if is_read_again:
        shop.settle(draft)
    return counts[-1] if counts[-1] >= 0 else count(rows)


def draft_view(rows: Rows, output: Output, target: Target) -> None:
    if rows.shop.session is not target or not rows.shop.is_self_contained(rows.alias):
        raise MeasureError(
            "A view cannot read a file, another source, or the result of 'statistics' and its kin. "
            "Make the output a table."
        )
    query = sa.select(STAR).select_from(rows.shop.enclosed(rows.alias, afresh=True))
    target.define_view(output.place, query)


def draft_file(rows: Rows, output: Output, files: Files) -> int:
    """DuckDB writes it, from rows that are in DuckDB. Returns their number."""
    if output.path.suffix.lower() == ".parquet":
        rows = _without_huge_integers(rows)
    with files.writing(output.path) as draft:
        ((written,),) = rows.shop.ask(_copying(rows, Path(draft.name), output.table.name))
    return int(written)


def rehearsed(rows: Rows, output: Output | None) -> str:
    """The SQL that would make the output, as people would write it."""
    shop = rows.shop
    query = shop.statement(f"SELECT * FROM {rows.alias}", afresh=True)
    if output is None or output.kind == "file":
        return query
    place = ".".join(map(shop.quote, filter(None, reversed(output.place))))
    return f"CREATE {output.kind.upper()} {place} AS\n{query}"


def count(rows: Rows) -> int:
    return int(rows.fetch(rows.select(sa.func.count()))[0][0])


def _creation(rows: Rows, table: str) -> list[str]:
    """A loosely typed engine would not give the columns their types by itself."""
    query = rows.shop.statement(f"SELECT * FROM {rows.alias}")
    if not rows.builder.is_loosely_typed:
        return [f"CREATE TABLE {table} AS\n{query}"]
    return [
        f"CREATE TABLE {table} ({rows.shop.declared(rows.types())})",
        f"INSERT INTO {table}\n{query}",
    ]


def _copying(rows: Rows, path: Path, name: str) -> str:
    """Groups are sorted, since they come in another order in each run."""
    is_packed = name.lower().endswith(".gz")
    options = (
        _FORMATS[Path(name.lower().removesuffix(".gz")).suffix] + ", COMPRESSION gzip" * is_packed
    )
    order = [readings.key(rows, column).value for column in rows.unique or ()]
    query = rows.shop.statement(rows.shop.sql(rows.select().order_by(*order)))
    to = str(path).replace("'", "''")
    return f"COPY ({query}) TO '{to}' ({options}, USE_TMP_FILE false)"


def _without_huge_integers(rows: Rows) -> Rows:
    """Parquet would get DuckDB's sums of integers as floats."""
    types = zip(rows.names, rows.shop.describe(f"SELECT * FROM {rows.alias}"), strict=True)
    huge = [c for c, type in types if type.kind is Kind.INTEGER and (type.digits or 0) > 18]
    if not huge:
        return rows
    (largest,) = rows.fetch(rows.select(*(sa.func.max(sa.func.abs(rows.cell(c))) for c in huge)))
    spellings = ["BIGINT" if (size or 0) < 2**63 else "DECIMAL(38, 0)" for size in largest]
    casts = (sa.cast(rows.cell(c), Named(s)) for c, s in zip(huge, spellings, strict=True))
    narrowed = rows.having({c: Item(cast, INTEGER) for c, cast in zip(huge, casts, strict=True)})
    narrowed.unique = rows.unique
    return narrowed
