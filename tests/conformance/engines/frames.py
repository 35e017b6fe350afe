"""Tables that the caller holds in memory."""

import pandas as pd
import polars as pl
import pyarrow as pa

from tests.conformance.engines.base import Engine, as_arrow


class Arrow(Engine):
    """Asked for offending rows, and so measured in SQL."""

    name = "arrow_in_sql"
    title = "Arrow in SQL"
    lacks = {"folded"}

    def __init__(self, _folder):
        self.tables = {}

    def put(self, table):
        self.tables[table.name] = self.converted(as_arrow(table))
        return {"table": table.name}

    def converted(self, arrow):
        return arrow


class ChunkedArrow(Arrow):
    name = "arrow"
    title = "Arrow"
    lists_offenders = False

    def converted(self, arrow):
        return pa.concat_tables([arrow[:1], arrow[1:1], arrow[1:]])


class Pandas(ChunkedArrow):
    """With the dtypes that pandas picks, but for integers, which it would make floats."""

    name = "pandas"
    title = "pandas"

    def converted(self, arrow):
        nullable = {pa.int64(): pd.Int64Dtype(), pa.int16(): pd.Int16Dtype()}
        return arrow.to_pandas(types_mapper=nullable.get)


class Polars(ChunkedArrow):
    name = "polars"
    title = "Polars"

    def converted(self, arrow):
        return pl.from_arrow(arrow)
