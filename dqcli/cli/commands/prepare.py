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
@click.argument("file", type=click.Path(), default="prepare.yaml")
@click.option("--select", metavar="PATTERN", multiple=True, help="Only the data sets so named.")
@click.option(
    "--save", type=click.Path(dir_okay=False), help="Write what steps learn to this file."
)
@click.option("--apply", type=click.Path(dir_okay=False), help="Use what was saved; learn nothing.")
@options.replace
@click.option("--dry-run", is_flag=True, help="Print the SQL; publish and record nothing.")
@click.option("--tag", type=options.NAME, help="Record the tests' results under this tag.")
@options.publishing
def command(file: str, save: str | None, apply: str | None, **given: Any) -> None:
    """Build the data sets in FILE (prepare.yaml by default), test them and publish them."""
    from pathlib import Path

    from dqcli.cli.output import Output
    from dqcli.cli.progress import progress_bar
    from dqcli.commands.prepare.command import prepare
    from dqcli.commands.prepare.options import PrepareOptions
    from dqcli.report.prepare import prepare_cases, prepare_lines
    from dqcli.store.time_limit import store_time_limit

    # The HTML page reads the store too, so the limit has to outlast `prepare`.
    click.get_current_context().with_resource(store_time_limit())
    output = Output.pop_from(given)
    given |= {"save": save and Path(save), "apply": apply and Path(apply), "strict": output.strict}
    keywords = options.library_options(given)
    with progress_bar("Preparing", wanted=not output.quiet) as progress:
        report = prepare(Path(file), PrepareOptions(**keywords, progress=progress))
    lines = prepare_lines(report, verbose=output.verbose, only_bad=output.quiet)
    output.finish(report, lines, prepare_cases(report))
