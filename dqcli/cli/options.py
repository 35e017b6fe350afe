"""The click options and parameter types that several commands share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


class ParsedParam(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """A parameter that a parser in `dqcli.model` converts, such as `values:Duration.parse`."""

    def __init__(self, name: str, parser: str) -> None:
        self.name = name
        self._parser = parser

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from pkgutil import resolve_name

        from dqcli.model.display import printable

        try:
            return resolve_name(f"dqcli.model.{self._parser}")(value)
        except ValueError as error:
            self.fail(printable(str(error)), param, ctx)


class PathParam(click.Path):
    """A parameter that becomes a Path. An empty one is most likely an unset shell variable."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from pathlib import Path

        if not value:
            self.fail("The path is empty.", param, ctx)
        super().convert(value, param, ctx)
        return Path(value)


class OutputPath(click.Path):
    """The path of a report. Refuses to overwrite an input, as `dq run --html tasks.yaml` would."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from pathlib import Path

        from dqcli.io.formats.registry import names_a_file

        name = str(value).lower()
        is_spec_or_store = name.endswith((".yaml", ".yml", ".sqlite", ".db", ".duckdb"))
        if (is_spec_or_store or names_a_file(name)) and Path(value).exists():
            self.fail("That file would be overwritten. Name a .html or .xml file.", param, ctx)
        return super().convert(value, param, ctx)


PATH = PathParam()
FILE = PathParam(dir_okay=False)
FOLDER = PathParam(file_okay=False)
OUTPUT = OutputPath(dir_okay=False)
MOMENT = ParsedParam("when", "values:parse_moment")
NAME = ParsedParam("name", "values:parse_name")


def _variables(ctx: click.Context, param: click.Parameter, pairs: list[str]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("Write it as NAME=VALUE.")
    return dict(pair.split("=", 1) for pair in pairs)


def library_options(given: dict[str, Any]) -> dict[str, Any]:
    """Turn parsed options into the library's keywords, leaving out those that were not given."""
    from dqcli.model.settings import Settings

    if "memory" in given:
        given["settings"] = Settings(given.pop("memory"), given.pop("timeout"))
    return {name: value for name, value in given.items() if value is not None}


def _combined(*options: Callable[[F], F]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def window(last: str) -> Callable[[F], F]:
    """Return the options that filter recorded results. `last` is the help for --last."""
    return _combined(
        click.option("--tag", type=NAME, help="Only this tag."),
        click.option("--batch", type=NAME, help="Only this batch."),
        click.option("--since", type=MOMENT, help="From this date or time, or this long ago: 14d."),
        click.option("--until", type=MOMENT, help="Up to and including this date or time."),
        click.option("--last", type=click.IntRange(1, 10**9), help=last),
    )


store = click.option(
    "--store", metavar="PATH|URL", help="The metrics store; else DQ_STORE, else the task file's."
)
suite = click.option("--suite", help="Only this suite: a task file's name or path.")
select = click.option(
    "--select", metavar="PATTERN", multiple=True, help="Only the tests whose id matches."
)
variables = click.option(
    "--var",
    "variables",
    metavar="NAME=VALUE",
    multiple=True,
    callback=_variables,
    help="A value for ${NAME}.",
)
batch = click.option("--batch", type=NAME, help="Name the data; a retry replaces its results.")
replace = click.option("--replace", is_flag=True, help="Overwrite a table that dq did not build.")
now = click.option(
    "--now",
    type=ParsedParam("iso_time", "values:parse_instant"),
    help="The time to judge and record at.",
)
format = click.option(
    "--format", type=click.Choice(["text", "json"]), default="text", help="What to print."
)
verbose = click.option("-v", "--verbose", is_flag=True, help="Show every result and metric.")
html = click.option("--html", type=OUTPUT, help="Also write an HTML page here.")
limits = _combined(
    click.option(
        "--timeout",
        type=ParsedParam("span", "values:Duration.parse"),
        help="Cancel a query after this long, such as 10m.",
    ),
    click.option(
        "--memory",
        type=ParsedParam("size", "settings:ByteSize.parse"),
        envvar="DQ_MEMORY",
        help="Memory for work on files, such as 2GB; the rest spills to disk.",
    ),
)
# The fields of `Output`.
output = _combined(
    format,
    click.option("--junit", type=OUTPUT, help="Also write JUnit XML here."),
    html,
    click.option("--strict", is_flag=True, help="Exit 1 on a warning."),
    click.option("-q", "--quiet", is_flag=True, help="Print nothing when all is well."),
    verbose,
)
# For the commands that test and publish tables.
publishing = _combined(batch, variables, store, now, limits, output)
