"""Trino, on its memory connector, in a zone that is not UTC."""

import json
from datetime import datetime
from decimal import Decimal
from math import isfinite
from zoneinfo import ZoneInfo

import pytest

from tests.conformance.engines.base import LOCAL_ZONE, Server


class Trino(Server):
    name = "trino"
    title = "Trino"
    marks = (pytest.mark.trino,)
    lacks = {"folded", "enum"}
    types = {
        "int": "bigint",
        "single": "real",
        "bool": "boolean",
        "text": "varchar",
        "blob": "varbinary",
        "timestamp": "timestamp(6)",
        "zoned": "timestamp(6) with time zone",
    }

    def __init__(self, url):
        super().__init__(url, isolation_level=None)

    def run(self, sql):
        with self.writer.connect() as connection:
            found = connection.exec_driver_sql(sql)
            return found.all() if found.returns_rows else None

    def fill(self, table):
        """As one text, split on the server, since Trino plans a long VALUES list slowly."""
        cells = (
            f"from_hex(cells[{at}])"
            if type == "blob"
            else f"CAST(cells[{at}] AS {self.declared(table, name)})"
            for at, (name, type) in enumerate(table.types.items(), 1)
        )
        rows = json.dumps([list(map(self.stored, row.values())) for row in table.rows])
        rows = "JSON '" + rows.replace("'", "''") + "'"
        self.run(
            f"INSERT INTO {self.quoted(table.name)} SELECT {', '.join(cells)} "
            f"FROM UNNEST(CAST({rows} AS array(array(varchar)))) AS given(cells)"
        )

    def stored(self, value):
        if isinstance(value, bytes):
            return value.hex()
        if isinstance(value, float) and not isfinite(value):
            return str(Decimal(value))
        if isinstance(value, datetime) and value.tzinfo:
            value = value.astimezone(ZoneInfo(LOCAL_ZONE))
        return None if value is None else str(value)
