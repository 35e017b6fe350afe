"""A store that is neither a path nor a URL."""

import pytest

MISTAKES = [
    "host=db dbname=dq user=dq password=hunter22",
    "dbname = dq password = 'hunter22'",
    "Driver={PostgreSQL};Server=db;Uid=dq;Pwd=hunter22",
    "Data Source=db;Password=a://hunter22",
    "postgresql:/dq:hunter22@db/dq",
    "postgresql//dq:hunter22@db/dq",
    "postgresql:://dq:hunter22@db/dq",
    "postgresql:db/dq?password=hunter22",
    "postgersql://dq:hunter22@db/dq",
    "postgresql://dq:hunter22/dq",
    "jdbc:postgresql://db/dq?password=hunter22",
    "dq:hunter22/x@db/dq",
]


@pytest.fixture(autouse=True)
def _data(folder):
    folder.write("t.csv", "x\n1\n")


@pytest.mark.parametrize("store", MISTAKES)
@pytest.mark.parametrize("place", ["environment", "option", "yaml"])
def test_it_is_a_mistake_and_no_file(folder, monkeypatch, store, place):
    folder.tasks(f'store: "{store}"' if place == "yaml" else "", A="method: size, table: t.csv")
    if place == "environment":
        monkeypatch.setenv("DQ_STORE", store)
    for command in ("run", "history"):
        said = folder.dq(command, *(["--store", store] if place == "option" else []), exit=2).text
        assert "postgresql://user:${PASSWORD}@host" in said and "hunter22" not in said
    assert {path.name for path in folder.path.iterdir()} == {"t.csv", "tasks.yaml"}


@pytest.mark.parametrize("path", ["runs/host=a/dq.sqlite", "./user=b/dq.db", "me@work/dq.db"])
def test_an_odd_path_is_a_path(folder, path):
    folder.tasks(A="method: size, table: t.csv")
    folder.dq("run", "--store", path)
    assert (folder.path / path).is_file()
