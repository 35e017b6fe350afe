"""BigQuery's and Snowflake's real drivers, on the stand-ins of `tests.stand_ins`."""

import base64
import re

import pytest
import sqlalchemy as sa

from tests.conformance.engines.base import Engine, Server
from tests.stand_ins.bigquery import DATASET, PROJECT


class BigQuery(Engine):
    name = "bigquery"
    title = "BigQuery"
    checked = "its driver, on ZetaSQL"
    marks = (pytest.mark.warehouse,)
    is_shared = True
    lacks = {"folded", "single"}
    most_columns = 100
    types = {
        **dict.fromkeys(("int", "smallint"), "INTEGER"),
        **dict.fromkeys(("text", "uuid", "enum"), "STRING"),
        "double": "FLOAT",
        "bool": "BOOLEAN",
        "date": "DATE",
        "timestamp": "DATETIME",
        "zoned": "TIMESTAMP",
        "blob": "BYTES",
        "time(6)": "TIME",
    }

    def __init__(self, service):
        self.service, self.url = service, service.url

    @classmethod
    def can_store(cls, trap):
        """A column's name has no dot, bracket, quote or backslash."""
        return super().can_store(trap) and not re.search(r'[.(["\\]', "".join(trap.table.types))

    def put(self, table, project=PROJECT, dataset=DATASET):
        fields = [{"name": name, **self._field(type)} for name, type in table.types.items()]
        rows = [list(map(_as_text, row.values())) for row in table.rows]
        self.service.tables[project, dataset, table.name] = fields, rows
        return {"source": self.name, "table": table.name}

    def _field(self, type):
        if type in self.types:
            return {"type": self.types[type]}
        precision, scale = type.removeprefix("decimal(").removesuffix(")").split(",")
        is_small = int(scale) <= 9 and int(precision) - int(scale) <= 29
        return {
            "type": "NUMERIC" if is_small else "BIGNUMERIC",
            "precision": precision,
            "scale": scale,
        }


class Snowflake(Server):
    name = "snowflake"
    title = "Snowflake"
    checked = "its driver, on fakesnow"
    marks = (pytest.mark.warehouse,)
    lacks = {"folded", "single"}
    most_columns = 100
    types = {
        **dict.fromkeys(("uuid", "enum"), "text"),
        "int": "bigint",
        "bool": "boolean",
        "blob": "binary",
        "timestamp": "timestamp_ntz",
        "zoned": "timestamp_tz",
    }

    def __init__(self, service):
        self.service, self.url = service, (source := service.source)
        self.writer = sa.create_engine(
            source["url"], connect_args=source["connect_args"], isolation_level="AUTOCOMMIT"
        )

    @classmethod
    def can_store(cls, trap):
        """Two traps would show only how DuckDB prints a decimal, and how it overflows."""
        return super().can_store(trap) and trap.name not in (
            "decimals_below_one",
            "sum_past_38_digits",
        )

    def quoted(self, name):
        """Snowflake keeps a name that was not quoted in capitals. The rows' numbers stay in `n`."""
        return super().quoted(
            name.upper() if re.fullmatch("(?!n$)[a-z_][a-z_0-9]*", name) else name
        )

    def run(self, sql, *values):
        """Without values, the driver leaves a `%` as it is."""
        with self.writer.connect() as connection:
            connection.exec_driver_sql(sql, *values)

    def stored(self, value):
        return value if value is None or isinstance(value, bytes) else str(value)


def _as_text(value):
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return None if value is None else str(value)
