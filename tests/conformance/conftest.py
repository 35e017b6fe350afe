from contextlib import closing

import pytest

from dqcli.engine import arrays
from tests.conformance.engines import ENGINES


@pytest.fixture(scope="session")
def on_postgresql(postgresql):
    with closing(ENGINES["postgresql"](postgresql)) as engine:
        yield engine


@pytest.fixture
def engine_named(request, tmp_path):
    def named(name):
        kind = ENGINES[name]
        return request.getfixturevalue(f"on_{name}") if kind.is_shared else kind(tmp_path)

    return named


@pytest.fixture
def engine(request, engine_named, monkeypatch):
    """The engine that the test is parametrized with. Only `arrays` takes the array path."""
    for threshold in ("FEWEST_ROWS", "FEWEST_SCANS"):
        monkeypatch.setattr(arrays, threshold, 0 if request.param == "arrays" else 10**9)
    return engine_named(request.param)
