"""Prints a verdict in the form that was asked for, and ends with its exit code."""

import io
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import click
from msgspec import Struct
from msgspec.structs import replace

from dqcli.cli.exits import exit_code
from dqcli.io.publish.draft import atomic_write
from dqcli.io.sources.input_files import access_of_databases
from dqcli.model.errors import DqError, SpecError
from dqcli.model.file_access import Access
from dqcli.model.results import CommandReport
from dqcli.report.junit import Case, junit
from dqcli.report.text import Line, render


def print_text(text: str, *, is_json: bool = False) -> None:
    """Print, whatever the locale, and whether or not anyone still reads the pipe."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8" if is_json else None, errors="backslashreplace")
    try:
        with suppress(BrokenPipeError):
            click.echo(text, color=True)
    except OSError as error:
        raise DqError(f"Cannot write to standard output: {error.strerror}.") from None


def print_lines(lines: Iterable[Line]) -> None:
    is_terminal = sys.stdout is not None and sys.stdout.isatty()
    is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    print_text(render(lines, colour=is_terminal and not is_plain))


def print_errors(*messages: str) -> None:
    for message in messages:
        with suppress(OSError):
            click.echo(render([[message]]), err=True)


def write(path: str, pieces: Iterable[str], access: Access) -> None:
    try:
        with atomic_write(Path(path), access) as file:
            file.writelines(pieces)
    except OSError as error:
        raise DqError(f"Cannot write {path}: {error.strerror}.") from None


class Output(Struct, frozen=True):
    format: str = "text"
    junit: str | None = None
    html: str | None = None
    strict: bool = False
    quiet: bool = False
    verbose: bool = False

    @classmethod
    def taken_from(cls, given: dict[str, Any]) -> "Output":
        """From a command's options, which lose these. A dry run writes no file."""
        output = cls(**{name: given.pop(name) for name in cls.__struct_fields__})
        return replace(output, junit=None, html=None) if given.get("dry_run") else output

    def conclude(
        self,
        verdict: CommandReport,
        lines: Iterable[Line],
        cases: Iterable[Case],
        stores: Iterable[str] = (),
    ) -> NoReturn:
        """`stores` are read for the earlier results that a page shows."""
        if self.html:
            from dqcli.report.html.render import page_text
            from dqcli.report.html.verdicts import verdict_page

            stores = list(stores)
            page = page_text(verdict_page(verdict, stores))
            _write_beside(verdict, self.html, page, verdict.access & access_of_databases(stores))
        if self.junit:
            text = junit(cases, verdict.problems, strict=self.strict)
            _write_beside(verdict, self.junit, [text], verdict.access)
        if verdict.status.is_bad or not self.quiet:
            if self.format == "json":
                print_text(verdict.to_json(indent=2), is_json=True)
            else:
                print_lines(lines)
        print_errors(*(f"Error: {problem}" for problem in verdict.problems), *verdict.notes)
        if verdict.mistake:
            raise SpecError(verdict.mistake)
        sys.exit(exit_code(verdict.status, strict=self.strict))


def _write_beside(verdict: CommandReport, path: str, pieces: Iterable[str], access: Access) -> None:
    """The verdict is still printed where its file cannot be written."""
    try:
        write(path, pieces, access)
    except DqError as error:
        verdict.problems.append(str(error))
