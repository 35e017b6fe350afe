"""Run hand-written SQL, as a script that replaces a table would. Arguments: URL SQL."""

import sys

url, sql = sys.argv[1:]
if url.startswith("duckdb"):
    import duckdb

    with duckdb.connect(url.removeprefix("duckdb:///")) as database:
        database.execute(f"begin; {sql}; commit")
else:
    import psycopg

    with psycopg.connect(url.replace("+psycopg", "")) as connection:
        connection.execute(sql)
