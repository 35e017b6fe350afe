"""Reads from a catalog what a table's generated columns are computed from."""

import sqlalchemy as sa

_MYSQL = """
SELECT column_name, generation_expression FROM information_schema.columns
WHERE lower(table_name) = :name AND generation_expression <> ''
"""

_CATALOGS = {
    "clickhousedb": """
        SELECT name, default_expression FROM system.columns
        WHERE lower(table) = :name AND default_expression <> ''
    """,
    "duckdb": """
        SELECT column_name, column_default FROM duckdb_columns()
        WHERE lower(table_name) = :name AND column_default IS NOT NULL
    """,
    "mariadb": _MYSQL,
    "mysql": _MYSQL,
    # Dependencies, since printing an expression would lock the table. Before version 15 it is the
    # column that depends on others, and since then its expression.
    "postgresql": """
        SELECT g.attname, quote_ident(b.attname) FROM pg_class c
        JOIN pg_attrdef e ON e.adrelid = c.oid
        JOIN pg_attribute g ON g.attrelid = c.oid AND g.attnum = e.adnum
        JOIN pg_depend d ON d.refobjid = c.oid
          AND (d.objid = e.oid OR (d.objid = c.oid AND d.objsubid = g.attnum))
        JOIN pg_attribute b ON b.attrelid = c.oid AND b.attnum = d.refobjsubid
        WHERE lower(c.relname) = :name AND b.attnum <> g.attnum
    """,
    "sqlite": """
        SELECT c.name, t.sql FROM sqlite_master t, pragma_table_xinfo(t.name) c
        WHERE t.type = 'table' AND lower(t.name) = :name AND c.hidden IN (2, 3)
    """,
}


def generated_columns(connection: sa.Connection, table: str) -> list[tuple[str, str]]:
    """Return each generated column with SQL that names its inputs.

    `table` is in lower case, and stands for the tables of that name in all schemas.
    """
    if (query := _CATALOGS.get(connection.dialect.name)) is None:
        return []
    rows = connection.execute(sa.text(query), {"name": table}).all()
    is_whole_table = connection.dialect.name == "sqlite"
    return [(name, _definition(name, sql) if is_whole_table else sql) for name, sql in rows]


def _definition(column: str, create_table: str) -> str:
    """Return a column's part of SQLite's CREATE TABLE, or all of it if that cannot be told."""
    import sqlglot

    try:
        parts = sqlglot.parse_one(create_table, "sqlite").find_all(sqlglot.exp.ColumnDef)
        return next((part.sql("sqlite") for part in parts if part.name == column), create_table)
    except sqlglot.errors.SqlglotError:
        return create_table
