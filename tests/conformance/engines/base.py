"""What the suite needs of an engine."""

import pyarrow as pa
import sqlalchemy as sa

ENUM_LABELS = "'low', 'medium', 'high'"
LOCAL_ZONE = "America/New_York"

_ARROW_TYPES = {
    "int": pa.int64(),
    "smallint": pa.int16(),
    "decimal(2,2)": pa.decimal128(2, 2),
    "decimal(12,4)": pa.decimal128(12, 4),
    "decimal(38,10)": pa.decimal128(38, 10),
    "decimal(38,0)": pa.decimal128(38, 0),
    "double": pa.float64(),
    "single": pa.float32(),
    "bool": pa.bool_(),
    "blob": pa.binary(),
    "time(6)": pa.time64("us"),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "zoned": pa.timestamp("us", LOCAL_ZONE),
}


def as_arrow(table):
    def column(name, type):
        values = table.values(name)
        if type in _ARROW_TYPES:
            return pa.array(values, _ARROW_TYPES[type])
        return pa.array([None if value is None else str(value) for value in values], pa.string())

    return pa.table({name: column(name, type) for name, type in table.types.items()})


class Engine:
    name: str
    title: str
    checked = "on the real engine"
    url = None
    # The types, and the values, that it has no way to store.
    lacks = frozenset()
    most_columns = 2000
    # Whether one serves all tests, as the fixture `on_NAME`. Others are made in a test's folder.
    is_shared = False
    marks = ()
    # What `dqcli.run` is given as `tables`.
    tables = None
    # Asking for the offending rows of a frame takes its tests off the arrays.
    lists_offenders = True

    @classmethod
    def can_store(cls, trap):
        return not trap.needs & set(cls.lacks)

    def put(self, table):
        """Store the table in place of any of its name, and give the keys that find it."""
        raise NotImplementedError


class Database(Engine):
    # The suite's types, where the engine names them otherwise.
    types = {}
    quote = '"'

    def put(self, table):
        self.run(f"DROP TABLE IF EXISTS {self.quoted(table.name)}")
        self.create(table)
        if table.rows:
            self.fill(table)
        return {"source": self.name, "table": table.name}

    def create(self, table, options=""):
        self.run(f"CREATE TABLE {self.quoted(table.name)} ({self.columns(table)}) {options}")

    def columns(self, table):
        return ", ".join(
            f"{self.quoted(name)} {self.declared(table, name)}" for name in table.types
        )

    def declared(self, table, column):
        return self.types.get(table.types[column], table.types[column])

    def fill(self, table):
        raise NotImplementedError

    def run(self, sql):
        raise NotImplementedError

    def quoted(self, name):
        return self.quote + name.replace(self.quote, self.quote * 2) + self.quote


class Server(Database):
    is_shared = True

    def __init__(self, url, isolation_level="AUTOCOMMIT"):
        self.url = url
        self.writer = sa.create_engine(url, isolation_level=isolation_level)

    def close(self):
        self.writer.dispose()

    def run(self, sql, *values):
        with self.writer.connect() as connection:
            found = connection.exec_driver_sql(sql if values else sql.replace("%", "%%"), *values)
            return found.all() if found.returns_rows else None

    def fill(self, table):
        marks = ", ".join(["%s"] * len(table.types))
        rows = [tuple(map(self.stored, row.values())) for row in table.rows]
        self.run(f"INSERT INTO {self.quoted(table.name)} VALUES ({marks})", rows)

    def stored(self, value):
        return value
