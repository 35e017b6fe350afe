"""What users add to an output survives its rebuilding, with the same columns or with others."""

import pytest
import sqlalchemy as sa

OLD = {"k": [1, 2], "x": [10, 20], "y": [5, 6]}
NEW = {"k": [2, 1, 3], "x": [21, 11, 31], "y": [7, 8, 9]}
SAME, OTHER = "select: [k, x, y]", "derive: {z: k + 1}, select: [z, x, k]"
either_columns = pytest.mark.parametrize("steps", [SAME, OTHER])


def refuses(db, **row):
    try:
        db.execute(
            f"INSERT INTO result ({', '.join(row)}) VALUES {tuple(row.values())}".replace(
                "None", "NULL"
            )
        )
    except sa.exc.DBAPIError:
        return True
    return False


def on(*engines):
    marked = [pytest.param(e, marks=[pytest.mark.mysql] * (e == "mysql")) for e in engines]
    return pytest.mark.parametrize("db", marked, indirect=True)


@either_columns
def test_indexes_and_views_are_kept(db, steps):
    db.prepared(t=OLD)
    db.execute(
        "CREATE UNIQUE INDEX by_k ON result (k)",
        "CREATE UNIQUE INDEX by_y ON result (y)",
        "CREATE VIEW seen AS SELECT k, x FROM result",
    )
    for _ in range(2):
        db.prepared(steps, t=NEW)
    assert sorted(db.read("seen").x) == [11, 21, 31]
    assert refuses(db, k=1, x=0)
    assert steps == OTHER or refuses(db, k=9, y=7)
    assert db.tables() == {"t", "result", "seen"}


@either_columns
def test_rows_that_break_an_index_leave_the_old_table(db, same, steps):
    db.prepared(t=OLD)
    db.execute("CREATE UNIQUE INDEX by_k ON result (k)")
    said = db.refused(steps, t=NEW | {"k": [1, 1, 2]})
    assert "break an index or constraint" in said
    same(db.read("result"), OLD)
    assert refuses(db, k=1, x=0)
    assert db.tables() == {"t", "result"}


@either_columns
def test_constraints_are_kept(db, steps):
    db.prepared(t=OLD)
    if db.engine in ("sqlite", "duckdb"):  # They add constraints by making the table again.
        db.execute(
            "DROP TABLE result",
            "CREATE TABLE result (k BIGINT PRIMARY KEY, x BIGINT NOT NULL, y BIGINT UNIQUE, "
            "CONSTRAINT small CHECK (x < 100), CHECK (y > 0))",
        )
        db.folder.dq("prepare", "--replace")
    else:
        not_null = "ALTER x SET" if db.engine == "postgresql" else "MODIFY x BIGINT"
        db.execute(
            f"ALTER TABLE result ADD PRIMARY KEY (k), {not_null} NOT NULL, "
            "ADD CONSTRAINT small CHECK (x < 100), ADD CHECK (y > 0)"
        )
    for _ in range(2):
        assert len(db.prepared(steps, t=NEW)) == 3
    assert [refuses(db, k=k, x=x) for k, x in [(1, 0), (7, None), (8, 100), (9, 0)]] == [1, 1, 1, 0]
    if db.engine != "duckdb":
        assert "small" in db.refused(steps, t=NEW | {"x": [1, 2, 300]})


@on("duckdb", "postgresql", "mariadb", "mysql")
@either_columns
def test_comments_are_kept_and_leave_the_table_dqs(db, steps):
    db.prepared(t=OLD)
    if db.engine in ("mariadb", "mysql"):
        db.execute("ALTER TABLE result COMMENT 'Ann''s 5%', MODIFY x BIGINT COMMENT 'euros'")
    else:
        db.execute(
            "COMMENT ON TABLE result IS 'Ann''s 5%'", "COMMENT ON COLUMN result.x IS 'euros'"
        )
    for _ in range(2):
        db.prepared(steps, t=NEW)
    if db.engine == "duckdb":
        table = db.read("duckdb_tables() WHERE table_name = 'result'").comment[0]
        column = db.read(
            "duckdb_columns() WHERE comment IS NOT NULL AND column_name = 'x'"
        ).comment[0]
    else:
        with db.connected() as connection:
            inspector = sa.inspect(connection)
            table = inspector.get_table_comment("result")["text"]
            column = next(c["comment"] for c in inspector.get_columns("result") if c["name"] == "x")
    assert (table, column) == ("Ann's 5%", "euros")


@on("postgresql", "mariadb", "mysql")
@pytest.mark.parametrize("action", ["", "ON DELETE CASCADE"])
def test_another_tables_foreign_key_loses_no_rows_and_gets_no_orphans(db, action):
    db.prepared(t=OLD)
    db.execute(
        "ALTER TABLE result ADD PRIMARY KEY (k)",
        f"CREATE TABLE child (k BIGINT, FOREIGN KEY (k) REFERENCES result (k) {action})",
        "INSERT INTO child VALUES (2)",
    )
    assert len(db.prepared(t=NEW)) == 3
    assert "break an index or constraint" in db.refused(t=NEW | {"k": [1, 3, 4]})
    assert list(db.read("child").k) == [2]
    assert sorted(db.read("result").k) == [1, 2, 3]


@on("postgresql", "mariadb", "mysql")
@either_columns
def test_its_own_foreign_key_is_kept(db, steps):
    db.prepared(t=OLD)
    db.execute(
        "CREATE TABLE parent (k BIGINT PRIMARY KEY)",
        "INSERT INTO parent VALUES (1), (2), (3)",
        "ALTER TABLE result ADD CONSTRAINT known FOREIGN KEY (k) REFERENCES parent (k)",
    )
    db.prepared(steps, t=NEW)
    assert "known" in db.refused(steps, t=NEW | {"k": [1, 2, 4]})


@on("postgresql")
@either_columns
def test_grants_are_kept_and_revoked_defaults_stay_revoked(db, steps):
    db.execute("ALTER DEFAULT PRIVILEGES IN SCHEMA public GRANT SELECT ON TABLES TO PUBLIC")
    db.prepared(t=OLD)
    db.execute("REVOKE ALL ON result FROM PUBLIC", "GRANT SELECT (k), DELETE ON result TO PUBLIC")
    db.prepared(steps, t=NEW)
    may = [f"has_column_privilege('public', 'result', '{c}', 'SELECT') {c}" for c in "kx"]
    may.append("has_table_privilege('public', 'result', 'DELETE') d")
    assert db.read(f"(SELECT {', '.join(may)}) may").to_numpy().tolist() == [[True, False, True]]


@on("mariadb", "mysql")
def test_an_inputs_not_null_does_not_bind_later_runs(db):
    db.execute("CREATE TABLE t (k BIGINT NOT NULL)", "INSERT INTO t VALUES (1)")
    db.prepared()
    assert list(db.prepared(t={"k": [None]}).k) == [None]


@on("duckdb", "postgresql", "mariadb")
def test_a_table_that_is_marked_by_its_comment_alone_is_dqs(db, same):
    mark = "'Built by dq (f6a214f7a5fcda0c)'"
    is_mariadb = db.engine == "mariadb"
    db.load(result=OLD)
    db.execute(
        f"ALTER TABLE result COMMENT {mark}" if is_mariadb else f"COMMENT ON TABLE result IS {mark}"
    )
    same(db.prepared(t=NEW), NEW)
