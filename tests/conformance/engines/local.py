"""Engines that are a file."""

import csv
import sqlite3
from contextlib import closing
from datetime import date, datetime, time
from decimal import Decimal
from uuid import UUID

import duckdb
import pyarrow.parquet as pq

from tests.conformance import oracle
from tests.conformance.engines.base import ENUM_LABELS, Database, Engine, as_arrow


class SQLite(Database):
    name = "sqlite"
    title = "SQLite"
    lacks = {"decimal(38,10)", "decimal(38,0)"}
    types = {
        "single": "REAL",
        "folded": "TEXT COLLATE NOCASE",
        "zoned": "TIMESTAMP",
        "enum": "TEXT",
    }

    def __init__(self, folder):
        self._path = folder / "data.sqlite"
        self.url = f"sqlite:///{self._path}"

    def run(self, sql, rows=((),)):
        with closing(sqlite3.connect(self._path)) as connection, connection:
            connection.execute("PRAGMA synchronous = OFF")
            for row in rows:
                connection.execute(sql, row)

    def fill(self, table):
        marks = ", ".join("?" * len(table.types))
        rows = [[self._stored(value) for value in row.values()] for row in table.rows]
        self.run(f"INSERT INTO {self.quoted(table.name)} VALUES ({marks})", rows)

    def _stored(self, value):
        if isinstance(value, datetime | time):
            return oracle.as_text(value)
        return str(value) if isinstance(value, Decimal | date | UUID) else value


class DuckDB(Database):
    name = "duckdb"
    title = "DuckDB"
    types = {
        "int": "BIGINT",
        "single": "FLOAT",
        "folded": "TEXT COLLATE NOCASE.NOACCENT",
        "time(6)": "TIME",
        "zoned": "TIMESTAMPTZ",
        "enum": f"ENUM({ENUM_LABELS})",
    }

    def __init__(self, folder):
        self._path = folder / "data.duckdb"
        self.url = f"duckdb:///{self._path}"

    def put(self, table):
        with duckdb.connect(self._path) as self._database:
            return super().put(table)

    def run(self, sql):
        self._database.execute(sql)

    def fill(self, table):
        self._database.register("arrow_rows", as_arrow(table))
        self.run(f"INSERT INTO {self.quoted(table.name)} FROM arrow_rows")


class Parquet(Engine):
    name = "parquet"
    title = "Parquet"
    lacks = {"folded"}

    def __init__(self, folder):
        self._folder = folder

    def put(self, table):
        path = self._folder / f"{table.name}.parquet"
        pq.write_table(as_arrow(table), path)
        return {"table": str(path)}


class Arrays(Parquet):
    """Parquet, read into arrays however few its rows."""

    name = "arrays"
    title = "Parquet as arrays"


class Csv(Engine):
    name = "csv"
    title = "CSV"
    lacks = {"folded", "empty text"}

    def __init__(self, folder):
        self._folder = folder

    def put(self, table):
        path = self._folder / f"{table.name}.csv"
        with path.open("w", newline="", encoding="utf-8") as file:
            rows = (map(oracle.as_text, oracle.without_nan(row).values()) for row in table.rows)
            csv.writer(file).writerows([table.types, *rows])
        return {"table": str(path)}
