"""PostgreSQL, in a database whose defaults are as unhelpful as they can be."""

import sqlalchemy as sa

from tests.conformance.engines.base import ENUM_LABELS, LOCAL_ZONE, Server

DATABASE = "conformance"


class PostgreSQL(Server):
    name = "postgresql"
    most_columns = 1600
    types = {
        "int": "bigint",
        "double": "float8",
        "single": "float4",
        "folded": "text COLLATE folded",
        "zoned": "timestamptz",
        "enum": "level",
    }

    def __init__(self, url):
        owner = Server(url)
        owner.run(f"CREATE DATABASE {DATABASE}")
        for setting in (
            f"TimeZone = '{LOCAL_ZONE}'",
            "DateStyle = German",
            "extra_float_digits = 0",
        ):
            owner.run(f"ALTER DATABASE {DATABASE} SET {setting}")
        owner.close()
        super().__init__(sa.make_url(url).set(database=DATABASE).render_as_string(False))
        self.run(f"CREATE TYPE level AS ENUM ({ENUM_LABELS})")
        self.run(
            "CREATE COLLATION folded (provider = icu, locale = 'und-u-ks-level1', "
            "deterministic = false)"
        )

    def stored(self, value):
        return float(value) if isinstance(value, float) else value
