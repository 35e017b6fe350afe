"""The options and output of `dq compare`."""

from typing import Any

import click

from dqcli.cli import options

_EXAMPLES = """\b
Examples:
  dq compare raw refined
  dq compare raw refined --batch 2026-01-31 --junit compare.xml
  dq compare raw refined --tasks claims.yaml    try changed agreements
"""


@click.command("compare", epilog=_EXAMPLES, short_help="Hold two stages to their agreements.")
@click.argument("before", type=options.NAME)
@click.argument("after", type=options.NAME)
@click.option("--batch", type=options.NAME, help="Compare this batch, not the newest results.")
@click.option(
    "--tasks",
    type=options.PATH,
    multiple=True,
    help="Use this file's agreements, recipients and store. May be repeated.",
)
@click.option("--dry-run", is_flag=True, help="Send no alerts, and write nothing.")
@options.select
@options.suite
@options.variables
@options.store
@options.now
@options.output
def command(before: str, after: str, **given: Any) -> None:
    """Hold the recorded results of the tags BEFORE and AFTER to their agreements, and alert."""
    from dqcli.cli.output import Output
    from dqcli.commands.compare.command import CompareOptions, compare
    from dqcli.report.compare import compare_cases, compare_lines

    output = Output.pop_from(given)
    given["notifies"] = not given.pop("dry_run")
    report = compare(before, after, CompareOptions(**options.library_options(given)))
    lines = compare_lines(report, verbose=output.verbose, only_bad=output.quiet)
    output.finish(report, lines, compare_cases(report))
