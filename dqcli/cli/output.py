"""Prints a command's report, writes its HTML and JUnit files, and exits with its code."""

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

from dqcli.cli.exit_codes import exit_code
from dqcli.io.publish.draft import atomic_write
from dqcli.io.sources.input_files import access_of_databases
from dqcli.model.errors import DqError, SpecError
from dqcli.model.file_access import Access
from dqcli.model.json_codec import plain_json
from dqcli.model.results import CommandReport
from dqcli.report.junit import JUnitCase, junit
from dqcli.report.text import Line, render


def print_text(text: str, *, encoding: str | None = None) -> None:
    """Print to standard output, by default in the locale's encoding. A closed pipe is ignored."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        with suppress(BrokenPipeError):
            click.echo(text, color=True)
    except OSError as error:
        raise DqError(f"Cannot write to standard output: {error.strerror}.") from None


def print_json(value: Any, *, indent: int = 2) -> None:
    print_text(plain_json(value, indent=indent), encoding="utf-8")


def print_lines(lines: Iterable[Line]) -> None:
    is_terminal = sys.stdout is not None and sys.stdout.isatty()
    is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    print_text(render(lines, colour=is_terminal and not is_plain))


def print_errors(*messages: str) -> None:
    for message in messages:
        with suppress(OSError):
            click.echo(render([[message]]), err=True)


def print_unwritten(*paths: str | None) -> None:
    print_errors(*(f"{path} is not written: a dry run writes no file." for path in paths if path))


def write_file(path: str, pieces: Iterable[str], access: Access) -> None:
    try:
        with atomic_write(Path(path), access) as file:
            file.writelines(pieces)
    except OSError as error:
        raise DqError(f"Cannot write {path}: {error.strerror}.") from None


class Output(Struct, frozen=True):
    """The options that say how a report is printed and written."""

    format: str = "text"
    junit: str | None = None
    html: str | None = None
    strict: bool = False
    quiet: bool = False
    verbose: bool = False

    @classmethod
    def pop_from(cls, given: dict[str, Any]) -> "Output":
        """Pop these options from a command's. A dry run writes no file, and says so."""
        output = cls(**{name: given.pop(name) for name in cls.__struct_fields__})
        if not given.get("dry_run"):
            return output
        print_unwritten(output.html, output.junit)
        return replace(output, junit=None, html=None)

    def finish(
        self,
        report: CommandReport,
        lines: Iterable[Line],
        cases: Iterable[JUnitCase],
        stores: Iterable[str] = (),
    ) -> NoReturn:
        """Write and print the report, then exit. `stores` hold earlier results for the page."""
        if self.html:
            from dqcli.report.html.command_pages import command_page
            from dqcli.report.html.render import render_page

            stores = list(stores)
            page = render_page(command_page(report, stores))
            _try_write(report, self.html, page, report.access & access_of_databases(stores))
        if self.junit:
            text = junit(cases, report.problems, strict=self.strict)
            _try_write(report, self.junit, [text], report.access)
        if report.status.is_bad or not self.quiet:
            if self.format == "json":
                print_text(report.to_json(indent=2), encoding="utf-8")
            else:
                print_lines(lines)
        print_errors(*(f"Error: {problem}" for problem in report.problems), *report.notes)
        if report.mistake:
            raise SpecError(report.mistake)
        sys.exit(exit_code(report.status, strict=self.strict))


def _try_write(report: CommandReport, path: str, pieces: Iterable[str], access: Access) -> None:
    """Write a file, or add the failure to the report's problems so that it is still printed."""
    try:
        write_file(path, pieces, access)
    except DqError as error:
        report.problems.append(str(error))
