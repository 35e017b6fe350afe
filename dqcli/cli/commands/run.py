"""The options and output of `dq run`."""

from typing import Any

import click

from dqcli.cli import options

_EXAMPLES = """\b
Examples:
  dq run                                  all tests in tasks.yaml
  dq run claims.yaml --tag raw --batch 2026-01-31
  dq run --select 'X00*' --failures out   write the offending rows to out/
  dq run --due --quiet                    from cron
"""


@click.command("run", epilog=_EXAMPLES, short_help="Measure tests, judge them and record them.")
@click.argument("files", nargs=-1, type=options.PATH)
@click.option("--tag", type=options.NAME, help="Run this stage's tests and the untagged ones.")
@options.batch
@options.select
@options.variables
@click.option("--due", is_flag=True, help="Skip tests that passed within their frequency.")
@click.option("--failures", type=options.FOLDER, help="Write offending rows to this folder.")
@click.option("--accept", is_flag=True, help="Take what has drifted as the new normal.")
@click.option("--dry-run", is_flag=True, help="Print the SQL; measure and write nothing.")
@options.store
@options.now
@options.limits
@options.output
def command(**given: Any) -> None:
    """Measure the tests in FILES (tasks.yaml by default), judge them and record them."""
    from dqcli.cli.output import Output
    from dqcli.cli.progress import progress_bar
    from dqcli.commands.run.command import run, stores_of
    from dqcli.commands.run.options import RunOptions
    from dqcli.config.project import DEFAULT_TASKS
    from dqcli.report.run import dry_run_lines, run_cases, run_lines
    from dqcli.store.time_limit import store_time_limit

    # The HTML page reads the store too, so the limit has to outlast `run`.
    click.get_current_context().with_resource(store_time_limit())
    output = Output.pop_from(given)
    paths = given.pop("files") or [DEFAULT_TASKS]
    with progress_bar("Measuring", wanted=not output.quiet) as progress:
        request = RunOptions(**options.library_options(given), progress=progress)
        report = run(paths, request)
    lines = run_lines(report, verbose=output.verbose, only_bad=output.quiet)
    lines = dry_run_lines(report) if request.dry_run else lines
    output.finish(report, lines, run_cases(report), stores_of(paths, request))
