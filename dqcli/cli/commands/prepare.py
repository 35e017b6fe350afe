"""The options and output of `dq prepare`."""

from typing import Any

import click

from dqcli.cli import options

_EXAMPLES = """\b
Examples:
  dq prepare                            every data set in prepare.yaml
  dq prepare --select features          publish just this one
  dq prepare --dry-run                  print the SQL
  dq prepare --save learned.json        keep the categories, means and bounds...
  dq prepare new.yaml --apply learned.json      ...and use them on a later batch
"""


@click.command("prepare", epilog=_EXAMPLES, short_help="Build analysis tables inside the database.")
@click.argument("file", type=options.PATH, default="prepare.yaml")
@click.option("--select", metavar="PATTERN", multiple=True, help="Only the data sets so named.")
@click.option("--save", type=options.FILE, help="Write what steps learn to this file.")
@click.option("--apply", type=options.FILE, help="Use what was saved; learn nothing.")
@options.replace
@click.option("--dry-run", is_flag=True, help="Print the SQL; publish and record nothing.")
@click.option("--tag", type=options.NAME, help="Record the tests' results under this tag.")
@options.publishing
def command(**given: Any) -> None:
    """Build the data sets in FILE (prepare.yaml by default), test them and publish them."""
    from dqcli.cli.output import Output
    from dqcli.cli.progress import progress_bar
    from dqcli.commands.prepare.command import prepare
    from dqcli.commands.prepare.options import PrepareOptions
    from dqcli.report.prepare import prepare_cases, prepare_lines

    output = Output.pop_from(given)
    file = given.pop("file")
    with progress_bar("Preparing", wanted=not output.quiet) as progress:
        keywords = options.library_options(given)
        report = prepare(file, PrepareOptions(**keywords, strict=output.strict, progress=progress))
    lines = prepare_lines(report, verbose=output.verbose, only_bad=output.quiet)
    output.finish(report, lines, prepare_cases(report))
