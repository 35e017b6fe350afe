"""ClickHouse, embedded in the tests' own process."""

import io

import pyarrow.parquet as pq

from tests.conformance.engines.base import ENUM_LABELS, LOCAL_ZONE, Server, as_arrow


class ClickHouse(Server):
    name = "clickhouse"
    title = "ClickHouse"
    lacks = {"folded", "blob", "time(6)", "years before 1900"}
    types = {
        "int": "Int64",
        "smallint": "Int16",
        "single": "Float32",
        "text": "String",
        "uuid": "UUID",
        "date": "Date32",
        "timestamp": "DateTime64(6, 'UTC')",
        "zoned": f"DateTime64(6, '{LOCAL_ZONE}')",
        "enum": f"Enum({ENUM_LABELS})",
    }

    def __init__(self, folder):
        super().__init__(f"clickhousedb://?interface=chdb&path={folder}", isolation_level=None)

    def quoted(self, name):
        return super().quoted(name.replace("\\", "\\\\"))

    def declared(self, table, column):
        """Only where need be is a column nullable: others give 0 where SQL has NULL."""
        type = super().declared(table, column)
        return f"Nullable({type})" if None in table.values(column) else type

    def create(self, table):
        super().create(table, "ENGINE = Memory")

    def fill(self, table):
        block = io.BytesIO()
        pq.write_table(as_arrow(table), block)
        with self.writer.connect() as connection:
            client = connection.connection.driver_connection.client
            client.raw_insert(self.quoted(table.name), insert_block=block.getvalue(), fmt="Parquet")
