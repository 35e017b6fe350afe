import textwrap
from contextlib import contextmanager, suppress
from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa

from dqcli.sql.connect import create_engine, parse_url
from tests.servers import new_database

ENGINES = (
    "sqlite",
    "duckdb",
    "postgresql",
    "mariadb",
    pytest.param("mysql", marks=pytest.mark.mysql),
)
TYPES = {
    "integer": "BIGINT",
    "floating": "DOUBLE PRECISION",
    "string": "VARCHAR(200)",
    "date": "DATE",
    "datetime": "TIMESTAMP",
    "decimal": "DECIMAL(12, 2)",
    "boolean": "BOOLEAN",
    "empty": "BIGINT",
}
# Text in each engine's most misleading collation.
OWN_TYPES = {
    "sqlite": {"string": "TEXT COLLATE NOCASE"},
    "duckdb": {"string": "VARCHAR COLLATE NOCASE"},
    "postgresql": {},
    "mariadb": {"datetime": "DATETIME(6)", "string": "VARCHAR(200) CHARACTER SET utf8mb4"},
}
OWN_TYPES["mysql"] = OWN_TYPES["mariadb"]


class Database:
    """An empty database, and `dq prepare` run on it."""

    def __init__(self, folder, engine, url):
        self.folder, self.engine, self.url = folder, engine, url

    @contextmanager
    def connected(self):
        engine = create_engine(parse_url(self.url), read_only=False)
        with engine.begin() as connection:
            yield connection
        engine.dispose()

    def execute(self, *statements):
        with self.connected() as connection:
            for statement in statements:
                connection.exec_driver_sql(statement, execution_options={"no_parameters": True})

    def load(self, **tables):
        """Tables from frames, or from mappings of names to lists."""
        with self.connected() as connection:
            quote = connection.dialect.identifier_preparer.quote_identifier
            mark = "?" if connection.dialect.paramstyle == "qmark" else "%s"
            for name, table in tables.items():
                frame = pd.DataFrame(table, dtype=object)
                frame = frame.where(frame.notna(), None)
                columns = ", ".join(f"{quote(c)} {self._type(frame[c])}" for c in frame)
                connection.exec_driver_sql(f"DROP TABLE IF EXISTS {name}")
                connection.exec_driver_sql(f"CREATE TABLE {name} ({columns})")
                row = f"({', '.join([mark] * frame.shape[1])})"
                for start in range(0, len(frame), 100):
                    some = frame[start : start + 100]
                    sql = f"INSERT INTO {name} VALUES {', '.join([row] * len(some))}"
                    connection.exec_driver_sql(sql, tuple(map(self._cell, some.to_numpy().flat)))

    def read(self, table):
        with self.connected() as connection:
            found = connection.exec_driver_sql(f"SELECT * FROM {table}")
            return pd.DataFrame(found.fetchall(), columns=list(found.keys()), dtype=object)

    def tables(self):
        with self.connected() as connection:
            inspector = sa.inspect(connection)
            return {*inspector.get_table_names(), *inspector.get_view_names()}

    def write(self, datasets, head=""):
        sources = f"sources: {{db: '{self.url}'}}\n{head}\ndatasets:\n"
        self.folder.write("prepare.yaml", (sources + textwrap.dedent(datasets)).encode())

    def steps(self, *steps, start="t"):
        self.write(f"- {{name: made, from: {start}, output: result, steps: [{', '.join(steps)}]}}")

    def prepared(self, *steps, start="t", **tables):
        """The table that these steps make. `outcome` is what was reported of it."""
        self.load(**tables)
        self.steps(*steps, start=start)
        (self.outcome,) = self.folder.json("prepare")["datasets"]
        return self.read("result")

    def refused(self, *steps, exit=3, **tables):
        """What is said of steps that make no table."""
        self.load(**tables)
        self.steps(*steps)
        return self.folder.dq("prepare", exit=exit).text

    def _type(self, values):
        kind = pd.api.types.infer_dtype(values).replace("mixed-integer-float", "floating")
        return (TYPES | OWN_TYPES[self.engine])[kind]

    def _cell(self, value):
        value = value.to_pydatetime() if isinstance(value, pd.Timestamp) else value
        value = value.item() if isinstance(value, np.generic) else value
        return (
            str(value) if self.engine == "sqlite" and isinstance(value, date | Decimal) else value
        )


def plain(value):
    """A cell as any engine and pandas can agree on it."""
    if pd.isna(value):
        return None
    if isinstance(value, date | datetime):
        return str(value)
    return value if isinstance(value, str) else float(value)


@pytest.fixture
def same():
    """Asserts that two tables have the same columns in order, and the same rows in any order."""

    def rows(frame):
        cells = [[plain(value) for value in row] for row in frame.to_numpy(dtype=object)]
        return sorted(
            cells, key=lambda r: [f"{v + 0.0:.6g}" if isinstance(v, float) else repr(v) for v in r]
        )

    def check(found, expected, rel=1e-9):
        def near(value):
            return pytest.approx(value, rel, 1e-11) if isinstance(value, float) else value

        expected = pd.DataFrame(expected, dtype=object)
        assert list(found.columns) == list(expected.columns)
        assert rows(found) == [list(map(near, row)) for row in rows(expected)]

    return check


@pytest.fixture(scope="session")
def own_databases():
    """The URL of a database of these tests' own on each server, once it is made."""
    made = {}
    yield made
    if url := made.get("mysql"):  # That server may outlive the tests.
        with suppress(sa.exc.OperationalError):
            Database(None, "mysql", url.render_as_string(False)).execute(
                f"DROP DATABASE {url.database}"
            )


@pytest.fixture(params=ENGINES)
def db(request, folder, own_databases):
    engine = request.param
    if engine in ("sqlite", "duckdb"):
        return Database(folder, engine, f"{engine}:///{folder.path}/data.{engine}")
    if engine not in own_databases:
        own_databases[engine] = sa.make_url(new_database(request.getfixturevalue(engine)))
    url = own_databases[engine]
    database = Database(folder, engine, url.render_as_string(hide_password=False))
    if engine == "postgresql":
        database.execute("DROP SCHEMA public CASCADE", "CREATE SCHEMA public")
    else:
        database.execute(f"DROP DATABASE {url.database}", f"CREATE DATABASE {url.database}")
    return database


@pytest.fixture
def lite(folder):
    """SQLite alone, for what does not depend on the engine."""
    return Database(folder, "sqlite", f"sqlite:///{folder.path}/data.sqlite")


@pytest.fixture
def sales():
    """Seeded rows with NULLs everywhere, and text that a collation would fold."""
    random = np.random.default_rng(7)
    size = 200

    def holed(values):
        return pd.Series(list(values), dtype=object).mask(random.random(size) < 0.1, None)

    days = [date(2026, 1, 1) + pd.Timedelta(days=int(n)) for n in random.integers(0, 120, size)]
    return pd.DataFrame(
        {
            "id": range(size),
            "customer": holed(random.integers(1, 15, size).tolist()),
            "region": holed(random.choice(["east", "East", "east ", "west", "Ábc"], size).tolist()),
            "month": holed(random.choice([1, 2, 10], size).tolist()),
            "day": holed(days),
            "units": holed(random.integers(-3, 9, size).tolist()),
            "price": holed(random.normal(50, 20, size).tolist()),
        }
    ).astype({"customer": "Int64", "month": "Int64", "units": "Int64", "price": float})
