"""How PostgreSQL builds tables and swaps them in."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.sql.building import Builder
from dqcli.sql.columns import ColumnType
from dqcli.sql.elements import Expr, Named, Query
from dqcli.sql.writing import Occupant, Place, Writer

_STANDING = """SELECT oid, CAST(relacl AS text), relrowsecurity FROM pg_class
    WHERE oid = to_regclass(:table)"""
_GUARDED = "SELECT 1 FROM pg_class WHERE oid = to_regclass(:table) AND relrowsecurity"
_GRANTS = """
    SELECT format('GRANT %s ON %s TO %s %s', privilege_type, CAST(oid AS regclass),
        CASE grantee WHEN 0 THEN 'PUBLIC' ELSE CAST(CAST(grantee AS regrole) AS text) END,
        CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
    FROM pg_class, aclexplode(relacl) WHERE oid = to_regclass(:table)"""
_VIEWS = """
    SELECT DISTINCT format('CREATE OR REPLACE VIEW %s %s AS %s', CAST(v.oid AS regclass),
        'WITH (' || array_to_string(v.reloptions, ', ') || ')', pg_get_viewdef(v.oid))
    FROM pg_depend JOIN pg_rewrite r ON r.oid = objid JOIN pg_class v ON v.oid = r.ev_class
    WHERE refobjid = to_regclass(:table) AND v.oid <> refobjid AND v.relkind = 'v'"""


class PostgreSQLBuilder(Builder):
    sqlglot_dialect = "postgres"
    opening = (
        "SET jit = off; SET standard_conforming_strings = on",
        # With the usual 4 MB, some ten thousand groups already spill to disk.
        "SELECT set_config('work_mem', '128MB', false) "
        "WHERE pg_size_bytes(current_setting('work_mem')) < pg_size_bytes('128MB')",
    )
    analyze_sql = ("ANALYZE {}",)
    fence = "OFFSET 0"
    calls = {
        **Builder.calls,
        "median": "percentile_cont(0.5) WITHIN GROUP (ORDER BY {})",
        "round": "round(CAST({} AS NUMERIC))",
        # By code point, only ASCII has a case.
        **{name: name + '(({}) COLLATE "default")' for name in ("upper", "lower", "initcap")},
    }
    _ORDERING = frozenset(
        ("<", "<=", ">", ">=", "between", "min", "max", "least", "greatest", "order by")
    )
    _KINDS = {
        16: Kind.BOOLEAN,
        **dict.fromkeys((20, 21, 23), Kind.INTEGER),
        **dict.fromkeys((19, 25, 1042, 1043, 2950), Kind.TEXT),
        **dict.fromkeys((700, 701), Kind.FLOAT),
        1082: Kind.DATE,
        **dict.fromkeys((1114, 1184), Kind.TIMESTAMP),
        1700: Kind.DECIMAL,
    }

    def described(self, column: Sequence[Any]) -> ColumnType:
        kind = self._KINDS.get(column[1], Kind.OTHER)
        return ColumnType(kind, single_precision=column[1] == 700, zoned=column[1] == 1184)

    def needs_code_points(self, words: Collection[str]) -> bool:
        """Equality is by code point as it stands, and can then use an index."""
        return not self._ORDERING.isdisjoint(words) and "ilike" not in words and "~" not in words

    def clamped(self, number: Expr, low: Expr, high: Expr) -> Expr:
        return sa.func.float8smaller(sa.func.float8larger(number, low), high)

    def null(self, type: ColumnType) -> Expr:
        """Two bare NULLs at the head of a union would make its column text."""
        is_plain = type.kind not in (Kind.TEXT, Kind.OTHER)
        return sa.cast(sa.null(), Named(self.declared(type))) if is_plain else sa.null()


class PostgreSQLWriter(Writer):
    def __init__(self, connection: sa.Connection) -> None:
        super().__init__(connection)
        self._grants: dict[Place, Sequence[Any]] = {}
        self._seen: dict[Place, Sequence[Any]] = {}

    def begin(self, patience: int) -> None:
        self.run(
            "SET TIME ZONE 'UTC'; SET DateStyle = ISO; SET extra_float_digits = 3; "
            f"SET lock_timeout = '{patience}s'"
        )

    def take_snapshot(self, places: Sequence[Place], patience: int) -> None:
        """The first query takes it, so a transaction that had to wait for a lock starts anew."""
        while True:
            self.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            self.begin(patience)
            if not (busy := [p for p in places if not self._lock("pg_try_advisory_xact_lock", p)]):
                break
            self.connection.rollback()  # To wait while holding other locks could deadlock.
            self.begin(patience)
            self.lock(busy[0], patience)
            self.connection.rollback()
        self._seen = {place: self.ask(_STANDING, table=self.spell(place)) for place in places}

    def changed(self, places: Sequence[Place]) -> list[Place]:
        if not (watched := [place for place in places if place in self._seen]):
            return []
        with self.connection.engine.connect() as connection:
            now = PostgreSQLWriter(connection)
            return [p for p in watched if now.ask(_STANDING, table=self.spell(p)) != self._seen[p]]

    def lock(self, place: Place, patience: int) -> None:
        self._lock("pg_advisory_xact_lock", place)

    def _lock(self, function: str, place: Place) -> Any:
        key = "hashtext(coalesce(:schema, current_schema()) || :name)"
        return self.ask(f"SELECT {function}({key})", **place.draft._asdict())[0][0]

    def occupant(self, place: Place) -> Occupant | None:
        if len(place.name.encode()) > 63:
            raise MeasureError(
                f"The name '{place.name}' is over PostgreSQL's 63 bytes. Shorten it."
            )
        return self._occupant(
            """SELECT CASE relkind WHEN 'v' THEN 'VIEW' ELSE 'TABLE' END, CASE relkind
                WHEN 'v' THEN pg_get_viewdef(oid) ELSE obj_description(oid, 'pg_class') END
            FROM pg_class WHERE relname = :name AND relnamespace =
                to_regnamespace(quote_ident(coalesce(:schema, current_schema())))""",
            **place._asdict(),
        )

    def insert(self, place: Place, rows: Any) -> None:
        if self.connection.dialect.driver != "psycopg":
            return super().insert(place, rows)
        driver: Any = self.connection.connection.driver_connection
        with driver.cursor().copy(f"COPY {self.spell(place)} FROM STDIN") as copy:
            for batch in self._batches(rows):
                for row in batch:
                    copy.write_row(row)
        return None

    def vacate(self, views: Sequence[Place]) -> None:
        """A view that nothing else reads need not fit the new tables."""
        for view in reversed(views):
            if not any(self.ask(sql, table=self.spell(view)) for sql in (_VIEWS, _GUARDED)):
                self._grants[view] = self.ask(_GRANTS, table=self.spell(view))
                self.drop(view)

    def swap(self, places: Sequence[Place]) -> None:
        for place in places:
            with self._succession(place):
                self.rename(place.draft, place)
            self.mark(place, place.mark)

    def define_view(self, place: Place, query: Query) -> None:
        with self._succession(place):
            self.run(f"CREATE VIEW {self.spell(place)} AS {self._marked(query)}")
        for (grant,) in self._grants.pop(place, ()):
            self.run(grant)

    @contextmanager
    def _succession(self, place: Place) -> Iterator[None]:
        """What the block creates takes over the grants of the old occupant, and the views on it."""
        if self.occupant(place) is None:
            yield
            return
        if self.ask(_GUARDED, table=self.spell(place)):
            raise MeasureError(
                f"'{place}' has row security, which a new table would lack. Choose another output."
            )
        grants = self.ask(_GRANTS, table=self.spell(place))
        views = self.ask(_VIEWS, table=self.spell(place))
        self.rename(place, place.retired)
        yield
        for (statement,) in [*grants, *views]:
            self.run(statement)
        self.drop(place.retired)
