from itertools import count

import pyarrow as pa
import pytest
import sqlalchemy as sa

from dqcli.io.publish.tables import Target
from dqcli.model.errors import MeasureError, SpecError
from dqcli.model.settings import Settings
from dqcli.sql.connect import create_engine, parse_url
from dqcli.sql.elements import STAR, parameter
from dqcli.sql.writers.writer import TableName

_numbers = count()


class Database:
    def __init__(self, url):
        self.url = url
        self.engine = create_engine(parse_url(url), read_only=False)
        self.table, self.view = (TableName(f"{kind}_{next(_numbers)}") for kind in ("made", "seen"))

    def sql(self, statement):
        with self.engine.begin() as connection:
            found = connection.execute(sa.text(statement))
            return [tuple(row) for row in found] if statement.startswith("SELECT") else None

    def target(self, **options):
        return Target("db", self.url, Settings(), [], **options)

    def publish(self, value, column="v", *, view=False, **options):
        with self.target(**options) as target:
            target.claim([self.table, self.view][: 1 + view])
            target.build(self.table, row(value, column))
            if view:
                target.define_view(self.view, row(value, column))
            target.commit()

    def drafts(self):
        with self.engine.connect() as connection:
            return [n for n in sa.inspect(connection).get_table_names() if n.startswith("dq_draft")]


def row(value, column="v"):
    return sa.select(parameter(value).label(column))


@pytest.fixture(
    params=[
        "sqlite",
        "duckdb",
        "postgresql",
        "mariadb",
        pytest.param("mysql", marks=pytest.mark.mysql),
    ]
)
def db(request, tmp_path):
    if request.param in ("sqlite", "duckdb"):
        return Database(f"{request.param}:///{tmp_path}/data.db")
    return Database(request.getfixturevalue(request.param))


def test_its_own_tables_and_views_are_replaced(db):
    db.publish(1, view=True)
    db.publish("two", "w", view=True)
    assert db.sql(f"SELECT w FROM {db.view}") == db.sql(f"SELECT w FROM {db.table}") == [("two",)]
    assert db.drafts() == []


def test_a_table_made_again_by_someone_else_needs_replace(db):
    db.publish(1)
    db.sql(f"DROP TABLE {db.table}")
    db.sql(f"CREATE TABLE {db.table} AS SELECT 7 AS v")
    with pytest.raises(SpecError, match="--replace"):
        db.publish(2)
    assert db.sql(f"SELECT v FROM {db.table}") == [(7,)]
    db.publish(2, replace=True)
    db.publish(3)
    assert db.sql(f"SELECT v FROM {db.table}") == [(3,)]


def test_someone_elses_view_needs_replace(db):
    db.sql(f"CREATE VIEW {db.view} AS SELECT 7 AS v")
    with pytest.raises(SpecError, match="--replace"):
        db.publish(2, view=True)


def test_a_view_on_a_replaced_table_goes_on_working(db):
    db.publish(1)
    db.sql(f"CREATE VIEW {db.view} AS SELECT v FROM {db.table}")
    db.publish(2)
    assert db.sql(f"SELECT v FROM {db.view}") == [(2,)]


def test_a_failure_leaves_the_old_table(db):
    db.publish(1)
    with pytest.raises(MeasureError), db.target() as target:
        target.claim([db.table, db.view])
        draft = target.build(db.table, row(2))
        assert target.fetch(sa.select(STAR).select_from(draft.table())) == [(2,)]
        target.build(db.view, sa.select(STAR).select_from(sa.table("absent")))
    assert db.sql(f"SELECT v FROM {db.table}") == [(1,)]
    assert db.drafts() == []


def test_names_and_values_stay_text(db):
    odd, value = "a \"%s' :b `", "50%% \\ ' :x ż"
    table, view = TableName(f"{db.table}{odd}"), TableName(f"{db.view}{odd}")
    for _ in range(2):
        with db.target() as target:
            target.claim([table, view])
            target.load(table, pa.table({odd: [value, None]}), {odd: sa.Text()})
            target.define_view(view, row(value))
            target.commit()
            assert target.fetch(sa.select(STAR).select_from(table.table())) == [(value,), (None,)]
            assert target.fetch(sa.select(STAR).select_from(view.table())) == [(value,)]


def test_postgresql_keeps_grants(postgresql):
    db = Database(postgresql)
    db.publish(1, view=True)
    db.sql(f"GRANT SELECT ON {db.table}, {db.view} TO PUBLIC")
    db.publish(2, view=True)
    for place in (db.table, db.view):
        assert db.sql(f"SELECT has_table_privilege('public', '{place}', 'SELECT')") == [(True,)]


def test_mariadb_clears_a_dead_runs_draft_and_spares_a_live_one(mariadb):
    db = Database(mariadb)
    db.sql(f"CREATE TABLE {TableName('dead').draft} (v INT)")
    with db.target() as live:
        live.claim([db.view])
        draft = live.build(db.view, row(1))
        db.publish(2)
        assert db.drafts() == [draft.name]
