"""Spark SQL, on Parquet files."""

from itertools import count

import pyarrow.parquet as pq
import pytest

from tests.conformance.engines.base import LOCAL_ZONE, Server, as_arrow

UNHELPFUL_DEFAULTS = {"spark.sql.session.timeZone": LOCAL_ZONE, "spark.sql.ansi.enabled": "false"}


class Spark(Server):
    name = "spark"
    title = "Spark SQL"
    marks = (pytest.mark.spark,)
    lacks = {"time(6)"}
    quote = "`"
    types = {
        "int": "bigint",
        "single": "float",
        "blob": "binary",
        "bool": "boolean",
        "timestamp": "timestamp_ntz",
        "zoned": "timestamp",
        "folded": "string COLLATE UNICODE_CI_AI",
        **dict.fromkeys(["text", "uuid", "enum"], "string"),
    }

    def __init__(self, url, folder):
        super().__init__(url, isolation_level=None)
        self._paths = (folder / f"{number}.parquet" for number in count())

    def put(self, table):
        """As a global view, which needs no metastore and takes any name."""
        pq.write_table(as_arrow(table), path := next(self._paths))
        self.run(
            f"CREATE OR REPLACE GLOBAL TEMPORARY VIEW {self.quoted(table.name)} "
            f"({self.columns(table)}) USING parquet OPTIONS (path '{path}')"
        )
        return {"source": self.name, "database": "global_temp", "table": table.name}
