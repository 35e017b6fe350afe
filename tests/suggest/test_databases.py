import duckdb
import pytest
import sqlalchemy as sa

from dqcli.model.secrets import with_secrets_as_variables

SHOP = [
    "CREATE TABLE categories (id INTEGER PRIMARY KEY, label TEXT)",
    "CREATE TABLE staff (badge INTEGER PRIMARY KEY)",
    "CREATE TABLE sales (id INTEGER, category_id INTEGER, seller INTEGER REFERENCES staff (badge),"
    " units INTEGER, price DECIMAL(8, 2), sold DATE)",
    "CREATE TABLE unused (x INTEGER)",
    "INSERT INTO categories VALUES (1, 'a'), (2, 'b'), (3, 'c')",
    "INSERT INTO staff VALUES (7), (8)",
    "INSERT INTO sales VALUES "
    + ", ".join(
        f"({n}, {1 + n % 3}, {7 + n % 2}, {1 + n % 2}, {n % 7}.25, '2026-01-{1 + n % 28:02}')"
        for n in range(60)
    ),
]


def parents(found):
    return {id: t["references"]["table"] for id, t in found.tasks.items() if "references" in t}


def test_a_schemas_references_are_found_and_hold(folder, draft):
    folder.sqlite("shop.db", ";".join(SHOP))
    found = draft("--source", "sqlite:///shop.db")
    assert parents(found) == {
        "sales.seller_known": "staff",
        "sales.category_id_known": "categories",
    }
    folder.sqlite("shop.db", "DELETE FROM categories WHERE id = 2")
    assert folder.run("draft.yaml", exit=1)["sales.category_id_known"]["orphans"] == 20


def test_a_source_is_found_by_its_name(folder, draft):
    with duckdb.connect(folder.path / "shop.duckdb") as database:
        database.execute(";".join(SHOP))
    folder.write("tasks.yaml", "sources: {shop: 'duckdb:///${DB}.duckdb'}")
    ended = folder.dq("suggest", "s*", "--source", "shop", "--var", "DB=shop")
    assert "shop: 'duckdb:///${DB}.duckdb'" in ended.out
    folder.write("tasks.yaml", "sources: {shop: 'duckdb:///shop.duckdb'}")
    assert draft("sales").tasks["units_codes"]["values"] == ["1", "2"]
    assert "Did you mean 'sales'" in folder.dq("suggest", "sale", exit=3).err


def test_a_servers_schema_without_its_password(folder, draft, postgresql, monkeypatch):
    url = sa.make_url(postgresql)
    url = url if url.password else url.set(password="s3cr3t")
    engine = sa.create_engine(url)
    with engine.begin() as connection:
        for statement in ["CREATE SCHEMA drafted", "SET LOCAL search_path = drafted", *SHOP]:
            connection.exec_driver_sql(statement)
    engine.dispose()
    monkeypatch.setenv("DQ_PASSWORD", url.password)
    found = draft("--source", url.render_as_string(hide_password=False), "--database", "drafted")
    assert f"{url.username}:${{DQ_PASSWORD}}@" in found.text
    assert set(parents(found).values()) == {"staff", "categories"}


@pytest.mark.parametrize(
    ("typed", "kept"),
    [
        ("pg://me:p@:s/s@host/db", "pg://me:${DQ_PASSWORD}@host/db"),
        ("pg://me:${PW}@host/db", "pg://me:${PW}@host/db"),
        ("pg://me:${PW:-hunter2}@host/db", "pg://me:${PW}@host/db"),
        ("pg://me:${A}hunter2@host/db", "pg://me:${DQ_PASSWORD}@host/db"),
        (
            "pg://h/db?password=a&x=1&token=b",
            "pg://h/db?password=${DQ_SECRET}&x=1&token=${DQ_SECRET_2}",
        ),
    ],
)
def test_secrets_become_variables(typed, kept):
    assert with_secrets_as_variables(typed) == kept
