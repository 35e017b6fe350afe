"""Column lineage never misses an input. The oracle changes one column, and sees what moves."""

import duckdb
import pytest

from dqcli.sql.analysis.lineage import column_lineage

TABLES = {"t": ["id", "Email", "city"], "u": ["id", "note"]}
EXACT = [
    "SELECT * FROM t",
    "SELECT id, \"Email\" AS contact, upper(city) || 'x' AS place FROM main.t",
    "SELECT t.*, u.note FROM t JOIN u USING (id)",
    "SELECT a.id, b.id, b.email FROM t a JOIN t b ON a.id = b.id",
    "WITH t AS (SELECT id, email AS city FROM main.t) SELECT city FROM t",
    "WITH c(a, b) AS (SELECT email, city FROM t) SELECT b, a FROM c",
    "SELECT note FROM u UNION ALL SELECT email FROM t",
    "SELECT x FROM (SELECT city AS x FROM t UNION SELECT email FROM t) q",
    "SELECT id, (SELECT max(email) FROM t) AS top FROM u",
    "SELECT city, count(*) AS n, min(email) AS first FROM t GROUP BY city",
    "SELECT id, lag(email) OVER (ORDER BY 1) AS before FROM t",
    "SELECT main.t.email AS e, city FROM main.t",
    "SELECT * EXCLUDE (email) FROM t",
    "SELECT * REPLACE (email AS city) FROM t",
    "SELECT email AS a, a || 'x' AS b, city FROM t",
    "SELECT * FROM (SELECT email, city FROM t) q(city, email)",
]
HARD = [
    "SELECT id, to_json(t) AS j FROM t",
    "SELECT id, CAST(x AS TEXT) AS j FROM t x",
    "SELECT CAST(q AS TEXT) AS j FROM (SELECT email FROM t) q",
    "SELECT #2 AS e FROM t",
    "SELECT COLUMNS('E.*') FROM t",
    "SELECT b FROM t x(a, b, c)",
    "SELECT part FROM t, unnest(string_split(email, '@')) p(part)",
    "SELECT e FROM t, LATERAL (SELECT t.email AS e) l",
    "SELECT e FROM t, (SELECT t.email AS e) l",
    "SELECT (SELECT email) AS e FROM t",
    "SELECT (SELECT t.email || note FROM u LIMIT 1) AS e FROM t",
    "SELECT (SELECT * FROM (SELECT max(email) FROM t)) AS e FROM u",
    "SELECT (SELECT max(email) FROM t) AS e FROM u",
    "SELECT (SELECT note FROM u WHERE false UNION SELECT min(email) FROM t) AS e FROM u",
    "SELECT city AS a, email AS b FROM t UNION ALL BY NAME SELECT email AS a, city AS b FROM t",
    "WITH RECURSIVE r(a, b, n) AS (SELECT city, email, 0 FROM t UNION ALL SELECT b, a, 1 FROM r WHERE n = 0) SELECT a FROM r",
    "SELECT * FROM (SELECT a.city, b.email AS city FROM t a, t b)",
    "SELECT v FROM (UNPIVOT t ON email, city INTO NAME k VALUE v)",
    "SELECT s.e FROM (SELECT {'e': email} AS s FROM t)",
    "SELECT [x FOR x IN [email]] AS l, list_transform([1], lambda n: email) AS m FROM t",
    "SELECT email.upper() AS e FROM t",
    "FROM t SELECT email",
    "SELECT * FROM (t JOIN u USING (id))",
    "SELECT * FROM t NATURAL JOIN u",
    "SELECT * FROM u JOIN t USING (id)",
]


def columns_with(query, email):
    with duckdb.connect() as database:
        database.execute(f"""
            CREATE TABLE t AS SELECT n AS id, '{email}' || n AS "Email", 'c' AS city FROM range(3) r(n);
            CREATE TABLE u AS SELECT n AS id, 'A' AS note FROM range(3) r(n)""")
        rows = database.execute(query).fetchall()
    return [sorted(map(str, column)) for column in zip(*rows, strict=True)]


@pytest.mark.parametrize("query", EXACT + HARD)
def test_each_column_that_follows_an_input_is_traced_to_it_or_unknown(query):
    pairs = zip(columns_with(query, "x@a"), columns_with(query, "y@b"), strict=True)
    moved = [one != other for one, other in pairs]
    found = column_lineage(f"CREATE VIEW v AS {query}", "duckdb", lambda table: TABLES[table[1]])
    if found is None or len(found) != len(moved):
        found = [None] * len(moved)
    traced = [own is None or "Email" in [column for _, column in own] for own in found]
    assert all(is_traced for is_traced, has_moved in zip(traced, moved, strict=True) if has_moved)
    if query in EXACT:
        assert traced == moved
