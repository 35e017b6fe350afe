"""The options and output of `dq history`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from dqcli.cli import options
from dqcli.cli.exit_codes import ExitCode

if TYPE_CHECKING:
    from collections.abc import Sequence
    from datetime import datetime

    from dqcli.commands.history.search import Search
    from dqcli.model.results import Result

_EXAMPLES = """\b
Examples:
  dq history                               every test, in a line each
  dq history X001 --tag raw --since 14d    one test, with a trend for each metric
  dq history --format json --since 2026-01-01 --until 2026-01-31
  dq history --merge --since 30d           the metrics of all those batches together
  dq history --prune-before 400d --dry-run
"""

_SHOWN_RUNS = 20


@click.command("history", epilog=_EXAMPLES, short_help="Show recorded results over time.")
@click.argument("test", required=False)
@options.window(f"Only each test's last runs; {_SHOWN_RUNS} in text, unless --since is given.")
@click.option("--merge", is_flag=True, help="Fold the results into one for each test and tag.")
@click.option("--strict", is_flag=True, help="Exit 1 if a merge may lack rows or repeat them.")
@click.option(
    "--prune-before", type=options.MOMENT, help="Delete older results, but for each test's newest."
)
@click.option("--dry-run", is_flag=True, help="Count what pruning would delete.")
@options.select
@options.suite
@options.variables
@options.store
@options.now
@options.format
@options.html
@options.verbose
def command(test: str | None, **given: Any) -> None:
    """Show the recorded results of TEST (an id or a pattern), or of all tests."""
    from dqcli.commands.history.search import Search
    from dqcli.model.values import current_time

    if given["strict"] and not given["merge"]:
        raise click.UsageError("--strict goes with --merge.")
    if test:
        given["select"] = (test, *given["select"])
    search = Search(**{name: given[name] for name in Search.__struct_fields__})
    action = _show if given["prune_before"] is None else _prune
    action(search, given["now"] or current_time(), given)


def _show(search: "Search", now: "datetime", given: dict[str, Any]) -> None:
    from dqcli.cli.output import print_json, print_lines, print_unwritten, write_file
    from dqcli.commands.history.search import history
    from dqcli.report.history import history_lines, merged_lines
    from dqcli.store.queries import Window

    is_json = given["format"] == "json"
    last = given["last"] or (None if is_json or given["since"] or given["merge"] else _SHOWN_RUNS)
    window = Window.between(given["since"], given["until"], now, batch=given["batch"], last=last)
    if given["merge"]:
        from dqcli.commands.history.merging import merge

        merged = merge(search, window)
        title, lines = "Merged history", merged_lines(merged)
        is_doubtful = not merged or any(result.is_doubtful for result in merged)
        results: Sequence[Result] = merged
    else:
        results, is_doubtful = history(search, window), False
        title, lines = "History", history_lines(results, verbose=given["verbose"])
    if is_json:
        print_json({"results": [result.to_dict() for result in results]})
    else:
        print_lines(lines)
    if given["dry_run"]:
        print_unwritten(given["html"])
    elif given["html"]:
        from dqcli.report.html.history_pages import results_page
        from dqcli.report.html.render import render_page

        write_file(given["html"], render_page(results_page(title, results)), search.access())
    if given["strict"] and is_doubtful:
        sys.exit(ExitCode.FAILED)


def _prune(search: "Search", now: "datetime", given: dict[str, Any]) -> None:
    from dqcli.cli.output import print_json, print_text, print_unwritten
    from dqcli.commands.history.search import prune
    from dqcli.model.display import plural
    from dqcli.model.values import instant_of, text_of

    if given["merge"] or any(given[n] is not None for n in ("since", "until", "batch", "last")):
        raise click.UsageError(
            "--prune-before takes no --since, --until, --batch, --last or --merge."
        )
    before, dry_run = instant_of(given["prune_before"], now), given["dry_run"]
    count = prune(search, before, dry_run=dry_run)
    if dry_run:
        print_unwritten(given["html"])
    if given["format"] == "json":
        print_json({"pruned": count, "before": before, "dry_run": dry_run}, indent=0)
    else:
        verb = "Would delete" if dry_run else "Deleted"
        cutoff = text_of(before.replace(microsecond=0))
        print_text(f"{verb} {plural(count, 'result')} from before {cutoff}.")
