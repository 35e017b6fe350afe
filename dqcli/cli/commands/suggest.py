"""The options and output of `dq suggest`."""

from typing import Any

import click

from dqcli.cli import options

_EXAMPLES = """\b
Examples:
  dq suggest claims.csv > tasks.yaml
  dq suggest orders.csv customers.csv           with the references between them
  dq suggest claims --source sqlite:///shop.db
  dq suggest --source warehouse --database sales    a schema, by a source in tasks.yaml
  dq suggest vendor.csv --clean > clean.yaml
"""


@click.command("suggest", epilog=_EXAMPLES, short_help="Draft a task file from the data.")
@click.argument("data", nargs=-1)
@click.option("--source", metavar="URL|NAME", help="A database, or a source in tasks.yaml.")
@click.option("--database", metavar="SCHEMA", help="The schema that holds the tables.")
@click.option("--file", metavar="YAML", help="How files are written: '{encoding: cp1252}'.")
@click.option("--clean", is_flag=True, help="Draft a cleaning spec instead.")
@options.variables
@options.store
@options.limits
def command(**given: Any) -> None:
    """Profile DATA and print a task file that it passes.

    DATA are files, globs, tables or patterns with *. Without any, all the source's tables.
    """
    import sys

    from dqcli.cli.exit_codes import ExitCode
    from dqcli.cli.output import print_errors, print_text
    from dqcli.cli.progress import progress_bar
    from dqcli.commands.suggest.command import suggest
    from dqcli.commands.suggest.table_selection import SuggestOptions

    keywords = options.library_options(given)
    with progress_bar("Profiling") as progress:
        text, problems = suggest(SuggestOptions(**keywords, progress=progress))
    print_text(text, encoding="utf-8")
    print_errors(*(f"Error: {problem}" for problem in problems))
    sys.exit(ExitCode.ERROR if problems else ExitCode.PASSED)
