"""`dq run`, as a user types it: a task file, JSON output, and the default store."""

import json
import sys
import sysconfig
from pathlib import Path

import yaml

from tests.benchmarks.checks import agree, expected_answers
from tests.benchmarks.race import Contender
from tests.benchmarks.tools.libraries import SCRIPTS

DQ = Path(sysconfig.get_path("scripts")) / "dq"


def contender(folder, data, checks, *options, name="dq"):
    tasks = folder / f"{name}.yaml"
    tasks.write_text(yaml.safe_dump(_task_file(data, checks), sort_keys=False))
    command = [DQ, "run", tasks, "--format", "json", *options]
    expected = expected_answers(data.file, checks)

    def verify(output):
        agree(name, _answers(output), expected, omits=["repeated"])

    return Contender(name, command, exits=(0, 1), verify=verify)


def on_frame(folder, data, checks, library):
    """`dqcli.run`, with the file held as a frame. Reading the task file is timed too."""
    command = [sys.executable, SCRIPTS / "run_dq.py", library, data.file, folder / "dq.yaml"]
    return contender(folder, data, checks)._replace(command=command, times_itself=True)


def _task_file(data, checks):
    table = data.name or str(data.file)
    tasks = [
        {"id": method, "definition": {"method": method, "column": list(columns), **(options or {})}}
        for method, columns, options in checks
    ]
    sources = {"sources": {"server": data.url}} if data.url else {}
    return {**sources, "defaults": {"definition": {"table": table}}, "tasks": tasks}


def _answers(output):
    answers = {}
    for result in json.loads(output)["results"]:
        _method, _, column = result["id"].partition(".")
        metrics = result["metrics"]
        if "toolow" in metrics:
            metrics["outside"] = metrics["toolow"] + metrics["toohigh"]
        answers |= {(column, metric): value for metric, value in metrics.items()}
    return answers
