"""Hand-written SQL, as a script that has no task file to read and no store to write."""

import json
import sys

import sqlalchemy

from tests.benchmarks.checks import agree, expected_answers, one_by_one
from tests.benchmarks.race import Contender
from tests.benchmarks.tools.libraries import SCRIPTS

NAME = "hand-written SQL"


def contender(_folder, data, checks):
    url, expected = sqlalchemy.make_url(data.url), expected_answers(data.file, checks)
    wanted = [(method, column) for method, column, _ in one_by_one(checks)]
    arguments = [
        url.get_backend_name(),
        json.dumps(_connection(url)),
        data.name,
        json.dumps(wanted),
    ]

    def verify(output):
        answers = {(column, metric): value for column, metric, value in json.loads(output)}
        agree(NAME, answers, expected, omits=["repeated"])

    return Contender(NAME, [sys.executable, SCRIPTS / "run_sql.py", *arguments], verify=verify)


def _connection(url):
    names = {"postgresql": {"database": "dbname"}, "hive": {"username": "username"}}
    renamed = {"username": "user", **names.get(url.get_backend_name(), {})}
    return {**url.translate_connect_args(**renamed), **url.query}
