"""The peers that are libraries. Each has a script in `scripts/`, run in the peer's environment.

A script reads `{"data", "checks", "held"}` from a JSON file and prints `[column, metric, count]`
triples.
"""

import json
from pathlib import Path

import sqlalchemy

from tests.benchmarks.checks import agree, expected_answers, one_by_one
from tests.benchmarks.race import Contender
from tests.benchmarks.tools.environments import program

SCRIPTS = Path(__file__).with_name("scripts")


def pointblank(folder, data, checks, is_held=False):
    peer = "pointblank-ibis" if data.url else "pointblank"
    return _contender("pointblank", peer, folder, data, checks, is_held)


def dataframely(folder, data, checks, is_held=False):
    return _contender("dataframely", "dataframely", folder, data, checks, is_held)


def _contender(name, peer, folder, data, checks, is_held):
    job = folder / f"{name}.json"
    job.write_text(
        json.dumps({"data": _address(data), "checks": one_by_one(checks), "held": is_held})
    )
    expected = expected_answers(data.file, checks)

    def verify(output):
        answers = {(column, metric): count for column, metric, count in json.loads(output)}
        agree(name, answers, expected, omits=["duplicates"])

    command = [program(peer), SCRIPTS / f"run_{name}.py", job]
    return Contender(name, command, tool=peer, verify=verify, times_itself=is_held)


def _address(data):
    """A path, or a server's table as pointblank writes it."""
    if not data.url:
        return str(data.file)
    url = sqlalchemy.make_url(data.url)
    plain = url.set(drivername=url.get_backend_name())
    return f"{plain.render_as_string(hide_password=False)}::{data.name}"
