"""The store on servers whose defaults would cut its times and texts."""

from contextlib import closing

import pytest
import sqlalchemy as sa

from tests.conformance.engines import marked
from tests.conformance.engines.base import Server

CREATE = {
    "postgresql": "CREATE DATABASE {}",
    **dict.fromkeys(["mariadb", "mysql"], "CREATE DATABASE {} CHARACTER SET latin1"),
}


@pytest.mark.parametrize("server", marked(*CREATE))
def test_a_store_keeps_microseconds_and_long_text(server, request, folder):
    url = request.getfixturevalue(server)
    name = f"{sa.make_url(url).database}_fine_store"
    with closing(Server(url)) as owner:
        owner.run(CREATE[server].format(name))
    store = sa.make_url(url).set(database=name).render_as_string(hide_password=False)
    folder.write("codes.csv", "x\n" + "".join(f"😀 code {n}\n" for n in range(9000)))
    folder.tasks(é="method: code, table: codes.csv, column: x")
    times = [f"2026-03-01T00:00:00.00000{n}Z" for n in (1, 2)]
    ran = [
        folder.json("run", "--store", store, "--now", time)["results"][0] for time in times[::-1]
    ]
    kept = folder.json("history", "--store", store)["results"]
    assert [result["measured_at"] for result in kept] == times
    assert [(r["id"], r["metrics"]) for r in kept] == [(r["id"], r["metrics"]) for r in ran[::-1]]
