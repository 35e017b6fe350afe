"""The options and output of `dq clean`."""

from typing import Any

import click

from dqcli.cli import options

_EXAMPLES = """\b
Examples:
  dq clean --dry-run                 preview the repairs for clean.yaml
  dq clean vendor.yaml --quiet       from cron
  dq clean --apply plan.yaml         replay a plan on a new batch
  dq clean --in-place                replace the input; --undo puts it back
"""


@click.command("clean", epilog=_EXAMPLES, short_help="Search for repairs, and write a clean table.")
@click.argument("file", type=options.PATH, default="clean.yaml")
@click.option("--apply", metavar="PLAN", type=options.PATH, help="Replay this plan; do not search.")
@click.option("--in-place", is_flag=True, help="Replace the input, and keep its original.")
@click.option("--undo", is_flag=True, help="Take back the input's last --in-place run.")
@options.replace
@click.option("--dry-run", is_flag=True, help="Show the repairs; write nothing.")
@click.option("--tag", type=options.NAME, help="Record the results under this tag.")
@options.publishing
def command(**given: Any) -> None:
    """Repair the input of the spec FILE (clean.yaml by default), and write the cleaned table."""
    from dqcli.cli.output import Output
    from dqcli.cli.progress import progress_bar
    from dqcli.commands.clean.job.command import clean
    from dqcli.commands.clean.job.options import CleanOptions
    from dqcli.report.clean import clean_cases, clean_lines

    output = Output.pop_from(given)
    file = given.pop("file")
    with progress_bar("Cleaning", wanted=not output.quiet) as progress:
        request = CleanOptions(**options.library_options(given), progress=progress)
        report = clean(file, request)
    lines = clean_lines(report, verbose=output.verbose, only_bad=output.quiet)
    output.finish(report, lines, clean_cases(report))
