"""PostgreSQL, in a database whose defaults are as unhelpful as they can be."""

from contextlib import closing

import sqlalchemy as sa

from tests.conformance.engines.base import ENUM_LABELS, LOCAL_ZONE, Server


class PostgreSQL(Server):
    name = "postgresql"
    title = "PostgreSQL"
    most_columns = 1600
    types = {
        "int": "bigint",
        "double": "float8",
        "single": "float4",
        "blob": "bytea",
        "folded": "text COLLATE folded",
        "zoned": "timestamptz",
        "enum": "level",
    }
    defaults = ("DateStyle = German", "extra_float_digits = 0")

    def __init__(self, url):
        database = type(self).__name__.lower()
        with closing(Server(url)) as owner:
            owner.run(f"CREATE DATABASE {database}")
            for setting in (f"TimeZone = '{LOCAL_ZONE}'", *self.defaults):
                owner.run(f"ALTER DATABASE {database} SET {setting}")
        super().__init__(sa.make_url(url).set(database=database).render_as_string(False))
        self.run(f"CREATE TYPE level AS ENUM ({ENUM_LABELS})")
        self.run(
            "CREATE COLLATION folded (provider = icu, locale = 'und-u-ks-level1', "
            "deterministic = false)"
        )

    def stored(self, value):
        return float(value) if isinstance(value, float) else value


class PlainPostgreSQL(PostgreSQL):
    """As most warehouses are: text is in the order of its code points unless declared otherwise."""

    types = PostgreSQL.types | {"text": 'text COLLATE "C"'}
    # Without its dialect, nothing turns JIT off, and it would compile portable SQL for an hour.
    defaults = ("jit = off",)
