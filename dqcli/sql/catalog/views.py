"""Reads from a catalog which views, partitions and functions are built on other tables."""

from typing import Literal, NamedTuple

import sqlalchemy as sa


class View(NamedTuple):
    """`text` names all that it reads, and is empty where the catalog does not say."""

    schema: str | None
    name: str
    kind: Literal["view", "partition", "function"]
    text: str


_STANDARD = """
SELECT table_schema, table_name, 'view', view_definition FROM information_schema.views
WHERE lower(table_schema) NOT IN ('information_schema', 'pg_catalog', 'sys', 'mysql')
"""

# Dependencies, since printing a definition would lock the view's tables.
_POSTGRESQL = """
SELECT n.nspname, c.relname, 'view', coalesce((
  SELECT string_agg(DISTINCT quote_ident(coalesce(t.relname, f.proname)), ' ')
  FROM pg_rewrite r
  JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid
  LEFT JOIN pg_class t ON d.refclassid = 'pg_class'::regclass AND t.oid = d.refobjid
    AND t.oid <> c.oid
  LEFT JOIN pg_proc f ON d.refclassid = 'pg_proc'::regclass AND f.oid = d.refobjid
  WHERE r.ev_class = c.oid), '1')
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relkind IN ('v', 'm') AND n.nspname NOT IN ('pg_catalog', 'information_schema')
UNION ALL
SELECT n.nspname, c.relname, 'partition', quote_ident(p.relname)
FROM pg_inherits i JOIN pg_class c ON c.oid = i.inhrelid JOIN pg_class p ON p.oid = i.inhparent
JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relkind IN ('r', 'p', 'f')
UNION ALL
SELECT n.nspname, f.proname, 'function', concat_ws(' ', f.prosrc, (
  SELECT string_agg(quote_ident(t.relname), ' ')
  FROM pg_depend d JOIN pg_class t ON t.oid = d.refobjid
  WHERE d.classid = 'pg_proc'::regclass AND d.objid = f.oid
    AND d.refclassid = 'pg_class'::regclass), '1')
FROM pg_proc f JOIN pg_namespace n ON n.oid = f.pronamespace JOIN pg_language l ON l.oid = f.prolang
WHERE n.nspname NOT IN ('pg_catalog', 'information_schema') AND l.lanname NOT IN ('c', 'internal')
  AND f.prorettype <> 'trigger'::regtype
"""

_CATALOGS = {
    "clickhousedb": """
        SELECT database, name, 'view', if(as_select = '', engine_full, as_select) FROM system.tables
        WHERE (engine LIKE '%View' OR engine IN ('Distributed', 'Buffer'))
          AND lower(database) NOT IN ('information_schema', 'system')
    """,
    "duckdb": """
        SELECT schema_name, view_name, 'view', sql FROM duckdb_views() WHERE NOT internal
        UNION ALL
        SELECT schema_name, function_name, 'function', macro_definition FROM duckdb_functions()
        WHERE NOT internal AND macro_definition IS NOT NULL
    """,
    "postgresql": _POSTGRESQL,
    "redshift": """
        SELECT schemaname, viewname, 'view', definition FROM pg_views
        WHERE schemaname NOT IN ('pg_catalog', 'information_schema')
    """,
    "sqlite": "SELECT 'main', name, 'view', sql FROM sqlite_master WHERE type = 'view'",
}


def list_views(connection: sa.Connection) -> list[View]:
    """Return the views of all schemas, in one query."""
    query = _CATALOGS.get(connection.dialect.name, _STANDARD).replace(":", r"\:")
    rows = connection.execute(sa.text(query))
    return [View(schema, name, kind, text or "") for schema, name, kind, text in rows]


def list_view_names(connection: sa.Connection, schema: str | None) -> list[View]:
    """Return one schema's views without their text, on an engine with no such catalog."""
    if connection.dialect.name in ("hive", "databricks"):
        place = f" IN {connection.dialect.identifier_preparer.quote(schema)}" if schema else ""
        names = [row[1] for row in connection.exec_driver_sql(f"SHOW VIEWS{place}")]
    else:
        names = sa.inspect(connection).get_view_names(schema)
    return [View(schema, name, "view", "") for name in names]


def view_definition(connection: sa.Connection, view: View) -> str:
    """Return the view's query, which may stand in a CREATE VIEW."""
    if connection.dialect.name != "postgresql":
        return view.text
    query = sa.text("SELECT pg_get_viewdef(to_regclass(quote_ident(:s) || '.' || quote_ident(:n)))")
    return connection.scalar(query, {"s": view.schema, "n": view.name}) or ""
