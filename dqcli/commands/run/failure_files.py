"""`--failures`: each failing test's offending rows, in a file of its own."""

import re
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import chain, count
from pathlib import Path
from urllib.parse import quote

from dqcli.commands.run.result_builder import ResultBuilder
from dqcli.execution.offending_rows import offending_rows, unmarked_rows
from dqcli.io.formats.delimited.writer import write_delimited
from dqcli.io.publish.draft import atomic_write
from dqcli.model.errors import MeasureError, as_measure_error
from dqcli.model.results import Report

Row = Sequence[str | None]

_LONGEST_NAME = 200


def file_name(test_id: str, tag: str) -> str:
    """`ID.TAG.csv`, with whatever a path or terminal would act on escaped as in a URL."""
    unsafe = r'^[.-]|[/\\:*?"<>|%]'
    name = re.sub(unsafe, lambda found: f"%{ord(found[0]):02X}", f"{test_id}.{tag}")
    name = "".join(c if c.isprintable() else quote(c, errors="surrogatepass") for c in name)
    if len(encoded := name.encode()) > _LONGEST_NAME:
        name = (
            f"{encoded[:_LONGEST_NAME].decode(errors='ignore')}-{sha256(encoded).hexdigest()[:8]}"
        )
    return f"{name}.csv"


class FailureFiles:
    """A folder of such files. Each that is written, or cannot be, is told to the report."""

    def __init__(self, folder: Path, report: Report) -> None:
        self._folder = folder
        self._report = report
        self._taken: set[str] = set()

    def write(self, verdicts: ResultBuilder) -> None:
        """A test with no offending rows loses an earlier run's file, which would mislead."""
        check = verdicts.job.check
        path = self._folder / self._free_name(check.id, check.tag)
        try:
            if parts := _parts(verdicts):
                header = verdicts.policy.shown_names(check.table, [*verdicts.job.relation.columns])
                with atomic_write(path, self._report.access) as file:
                    write_delimited(file, _rows(header, parts), escape_formulas=True)
                self._report.files.append(str(path))
            else:
                path.unlink(missing_ok=True)
        except (MeasureError, OSError) as error:
            why = verdicts.explained(error) if isinstance(error, MeasureError) else error.strerror
            if isinstance(error, MeasureError):
                self._report.redactions[str(why)] = verdicts.redacted(error)
            self._report.problems.append(
                f"Cannot write the offending rows of {check.id} to {self._folder}: {why}"
            )

    def _free_name(self, test_id: str, tag: str) -> str:
        """Two suites may share an id, and some file systems take `a` and `A` for one name."""
        tags = chain([tag], (f"{tag}.{number}" for number in count(2)))
        names = (file_name(test_id, each) for each in tags)
        name = next(name for name in names if name.casefold() not in self._taken)
        self._taken.add(name.casefold())
        return name


def _parts(verdicts: ResultBuilder) -> list[Iterator[Row]]:
    job = verdicts.job
    parts = [offending_rows(job, verdicts.offended, verdicts.masked)] if verdicts.offended else []
    if job.error is None and job.loaded.unmarked:
        parts.append(unmarked_rows(job, verdicts.masked))
    return parts if job.error else parts + verdicts.unjudged.offending_rows()


def _rows(header: Iterable[str], parts: list[Iterator[Row]]) -> Iterator[Row]:
    with as_measure_error():
        yield from chain([list(header)], *parts)
