"""How MariaDB builds tables and swaps them in."""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from dqcli.model.errors import MeasureError
from dqcli.model.kinds import Kind
from dqcli.sql.building import EVERY_ROW, MEDIAN, Builder
from dqcli.sql.columns import ColumnType
from dqcli.sql.elements import Expr, Named, Query, Written, verbatim
from dqcli.sql.writing import DRAFT_PREFIX, Occupant, Place, Types, Writer


class MariaDBBuilder(Builder):
    sqlglot_dialect = "mysql"
    max_columns = 1000
    has_full_join = False
    name_mark = "`"
    has_filter = False
    sees_changes = True
    groups_loosely = True
    aggregates = (
        *Builder.aggregates,
        *("std", "group_concat", "bit_and", "bit_or", "bit_xor", "json_arrayagg", "json_objectagg"),
    )
    opening = (
        "SET sql_mode = 'STRICT_ALL_TABLES,PIPES_AS_CONCAT', group_concat_max_len = 1073741824",
        "SET max_sort_length = 262144, sort_buffer_size = greatest(@@sort_buffer_size, 33554432)",
        # Joins by hash, where a key is too long for an index.
        "/*M! SET join_cache_level = 4, join_buffer_size = 134217728, "
        "join_buffer_space_limit = 268435456 */",
    )
    fence = lookup_fence = EVERY_ROW
    # Averages and deviations of exact numbers would keep four decimals.
    calls = {
        **dict.fromkeys(("avg", "mean"), "avg(CAST({} AS DOUBLE))"),
        **dict.fromkeys(("stddev", "stddev_samp"), "stddev_samp(CAST({} AS DOUBLE))"),
        **dict.fromkeys(("variance", "var_samp"), "var_samp(CAST({} AS DOUBLE))"),
        "length": "char_length({})",
        # A float's half would go to the even side.
        "round": "round(CAST({} AS DECIMAL(65, 30)))",
    }
    integer_cast = "CAST({} AS SIGNED)"
    days_between = "datediff({}, {})"
    days_later = "adddate({}, {})"
    time_casts = {**Builder.time_casts, Kind.TIMESTAMP: "CAST({} AS DATETIME(6))"}
    instead_of_intervals = "timestampdiff(SECOND, b, a), or a + INTERVAL 1 HOUR"
    windowed = {"median": MEDIAN}
    type_names = {
        **Builder.type_names,
        **dict.fromkeys((Kind.TEXT, Kind.OTHER), "LONGTEXT CHARACTER SET utf8mb4"),
        Kind.DECIMAL: "DECIMAL(65, 30)",
        Kind.FLOAT: "DOUBLE",
        Kind.TIMESTAMP: "DATETIME(6)",
    }
    _KINDS = {
        **dict.fromkeys((1, 2, 3, 8, 9, 13), Kind.INTEGER),
        **dict.fromkeys((0, 246), Kind.DECIMAL),
        **dict.fromkeys((4, 5), Kind.FLOAT),
        **dict.fromkeys((7, 12), Kind.TIMESTAMP),
        **dict.fromkeys((10, 14), Kind.DATE),
        **dict.fromkeys((15, 247, 249, 250, 251, 252, 253, 254), Kind.TEXT),
    }

    def described(self, column: Sequence[Any]) -> ColumnType:
        return ColumnType(self._KINDS.get(column[1], Kind.OTHER))

    def unrounded(self, number: Expr) -> Expr:
        """The square of a DOUBLE(7, 2) would have two places."""
        return Written("CAST({} AS DOUBLE)", number)

    def lookup_digest(self, text: Expr) -> Expr:
        return sa.func.crc32(text)

    def string(self, text: str) -> str:
        return super().string(text.replace("\\", "\\\\").replace("\0", "\\0"))


class MariaDBWriter(Writer):
    """Each statement commits, so a lock of the connection tells a live draft from a leftover."""

    is_transactional = False
    _LOCK = "concat(:name, '.', md5(coalesce(:schema, database())))"
    _IN_SCHEMA = "table_schema = coalesce(:schema, database())"

    def begin(self, patience: int) -> None:
        self.run(f"SET time_zone = '+00:00', lock_wait_timeout = {patience}")
        # Drafts have no indexes, so joins on them must hash.
        self.run("SET join_buffer_size = 67108864 /*M!, join_cache_level = 4 */")

    def lock(self, place: Place, patience: int) -> None:
        if not self._acquire(place.draft, patience):
            raise MeasureError(
                f"Another run is still building '{place}'. Let it finish, or stop it."
            )

    def clear_leftovers(self, schema: str | None) -> None:
        drafts = self.ask(
            f"""SELECT table_name, regexp_substr(table_name, :draft) FROM information_schema.tables
            WHERE {self._IN_SCHEMA} AND table_name REGEXP concat(:draft, '(_old)?$')""",
            schema=schema,
            draft=f"^{DRAFT_PREFIX}[0-9a-f]{{16}}",
        )
        for table, draft in drafts:
            if self._acquire(Place(draft, schema), 0):
                self.drop(Place(table, schema))
                self.ask(f"SELECT release_lock({self._LOCK})", name=draft, schema=schema)

    def occupant(self, place: Place) -> Occupant | None:
        named = f"{self._IN_SCHEMA} AND table_name = :name"
        return self._occupant(
            f"""SELECT if(table_type = 'VIEW', 'VIEW', 'TABLE'), coalesce(
                (SELECT view_definition FROM information_schema.views WHERE {named}), table_comment)
            FROM information_schema.tables WHERE {named}""",
            **place._asdict(),
        )

    def create(self, place: Place, columns: Types, kind: str = "") -> None:
        # The plain types would drop a time's fraction, and refuse text past 64 kB.
        roomy: dict[type, Named] = {sa.DateTime: Named("DATETIME(6)")}
        roomy |= {} if kind else {sa.Text: Named("LONGTEXT")}
        super().create(place, {c: roomy.get(type(t), t) for c, t in columns.items()}, kind)
        self.run(f"ALTER TABLE {self.spell(place)} CONVERT TO CHARACTER SET utf8mb4")

    def row_numbers(self) -> Expr:
        """A window would shuffle the rows."""
        self.run("SET @dq_row = -1")
        return verbatim("CAST((@dq_row := @dq_row + 1) AS SIGNED)")

    def index(self, place: Place, columns: Sequence[str]) -> None:
        """An UPDATE never joins by hash. One index a column, since only those shorten long text."""
        indexes = ", ".join(f"ADD INDEX ({self.quote(column)})" for column in columns)
        self.run(f"ALTER TABLE {self.spell(place)} {indexes}")

    def update(self, place: Place, source: Place, values: Mapping[str, Expr], on: Expr) -> None:
        settings = ", ".join(f"T.{self.quote(c)} = {self._written(v)}" for c, v in values.items())
        tables = f"{self.spell(place)} AS T, {self.spell(source)} AS S"
        self.run(f"UPDATE {tables} SET {settings} WHERE {self._written(on)}")

    def swap(self, places: Sequence[Place]) -> None:
        for place in places:
            self.mark(place.draft, place.mark)
        self._exchange(places)

    def define_view(self, place: Place, query: Query) -> None:
        super().define_view(place.draft, query)
        self._exchange([place])

    def mark(self, place: Place, mark: str) -> None:
        self.run(f"ALTER TABLE {self.spell(place)} COMMENT = '{mark}'")

    def _exchange(self, places: Sequence[Place]) -> None:
        moves = [(place, place.retired) for place in places if self.occupant(place)]
        moves += [(place.draft, place) for place in places]
        if moves:
            pairs = (f"{self.spell(old)} TO {self.spell(new)}" for old, new in moves)
            self.run(f"RENAME TABLE {', '.join(pairs)}")
        for place in places:
            self.drop(place.retired)

    def _acquire(self, draft: Place, seconds: int) -> bool:
        return bool(self.ask(f"SELECT get_lock({self._LOCK}, {seconds})", **draft._asdict())[0][0])
