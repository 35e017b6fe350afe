"""`--failures`: each failing test's offending rows, in a file of its own."""

import csv
import re
from hashlib import sha256
from itertools import chain, count
from pathlib import Path

from dqcli.engine.offenders import offending_rows, unmarked_rows
from dqcli.model.files import inert, written_whole
from dqcli.runner.verdicts import Verdicts

_LONGEST_NAME = 200


def file_name(test_id: str, tag: str) -> str:
    """`ID.TAG.csv`, with whatever a path would act on escaped as in a URL."""
    name = re.sub(
        r'^\.|[\x00-\x1f\x7f/\\:*?"<>|%]', lambda m: f"%{ord(m[0]):02X}", f"{test_id}.{tag}"
    )
    if len(encoded := name.encode()) > _LONGEST_NAME:
        name = (
            f"{encoded[:_LONGEST_NAME].decode(errors='ignore')}-{sha256(encoded).hexdigest()[:8]}"
        )
    return f"{name}.csv"


def write_failures(verdicts: Verdicts, folder: Path, taken: set[Path]) -> Path | None:
    """The file, if the test has offending rows. An earlier run's file would mislead, so it goes.

    `taken` are the files of this run, which a test of the same id in another suite must spare.
    """
    job, check = verdicts.job, verdicts.job.check
    path = folder / file_name(check.id, check.tag)
    for number in count(2):
        if path not in taken:
            break
        path = folder / file_name(check.id, f"{check.tag}.{number}")
    taken.add(path)
    parts = [offending_rows(job, verdicts.offended, verdicts.masked)] if verdicts.offended else []
    if job.error is None and job.loaded.unmarked:
        parts.append(unmarked_rows(job, verdicts.masked))
    if not parts:
        path.unlink(missing_ok=True)
        return None
    with written_whole(path) as file:
        rows = chain([list(job.relation.columns)], *parts)
        csv.writer(file).writerows(map(inert, row) for row in rows)
    return path
