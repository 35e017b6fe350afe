"""`--failures`: each failing test's offending rows, in a file of its own."""

import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import chain, count
from pathlib import Path
from urllib.parse import quote

from dqcli.commands.run.result_builder import ResultBuilder
from dqcli.execution.offending_rows import Row
from dqcli.io.formats.delimited.writer import write_delimited
from dqcli.io.publish.draft import atomic_write
from dqcli.model.errors import MeasureError, as_measure_error
from dqcli.model.results import Report

_LONGEST_NAME = 200


def file_name(test_id: str, tag: str) -> str:
    """Return `ID.TAG.csv`, with characters that are unsafe in a path or terminal URL-escaped."""
    unsafe = r'^[.-]|[/\\:*?"<>|%]'
    name = re.sub(unsafe, lambda found: f"%{ord(found[0]):02X}", f"{test_id}.{tag}")
    name = "".join(c if c.isprintable() else quote(c, errors="surrogatepass") for c in name)
    if len(encoded := name.encode()) > _LONGEST_NAME:
        start = encoded[:_LONGEST_NAME].decode(errors="ignore")
        name = f"{start}-{sha256(encoded).hexdigest()[:8]}"
    return f"{name}.csv"


class FailureFiles:
    """Writes the files in one folder, and adds each path or problem to the report."""

    def __init__(self, folder: Path, report: Report) -> None:
        self._folder = folder
        self._report = report
        self._taken: set[str] = set()

    def write(self, builder: ResultBuilder) -> None:
        """Write a test's offending rows. If it has none, delete the file of an earlier run."""
        check = builder.job.check
        path = self._folder / self._free_name(check.id, check.tag)
        try:
            if parts := builder.offending.rows():
                header = builder.policy.shown_names(check.table, [*builder.job.relation.columns])
                with atomic_write(path, self._report.access) as file:
                    write_delimited(file, _rows(header, parts), escape_formulas=True)
                self._report.files.append(str(path))
            else:
                path.unlink(missing_ok=True)
        except (MeasureError, OSError) as error:
            why = builder.explained(error) if isinstance(error, MeasureError) else error.strerror
            if isinstance(error, MeasureError):
                self._report.redactions[str(why)] = builder.redacted(error)
            self._report.problems.append(
                f"Cannot write the offending rows of {check.id} to {self._folder}: {why}"
            )

    def _free_name(self, test_id: str, tag: str) -> str:
        """Pick an unused name. Suites may share an id, and file systems may ignore case."""
        tags = chain([tag], (f"{tag}.{number}" for number in count(2)))
        names = (file_name(test_id, each) for each in tags)
        name = next(name for name in names if name.casefold() not in self._taken)
        self._taken.add(name.casefold())
        return name


def _rows(header: Iterable[str], parts: list[Iterator[Row]]) -> Iterator[Row]:
    with as_measure_error():
        yield from chain([list(header)], *parts)
