"""The options and output of `dq history`."""

import sys
from typing import TYPE_CHECKING, Any

import click

from dqcli.cli import options

if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from datetime import datetime

    from dqcli.commands.history.search import Search
    from dqcli.model.results import Result
    from dqcli.report.text import Line
    from dqcli.store.queries import Window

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
def command(test: str | None, select: tuple[str, ...], **given: Any) -> None:
    """Show the recorded results of TEST (an id or a pattern), or of all tests."""
    from dqcli.commands.history.search import Search, history
    from dqcli.model.values import current_time
    from dqcli.report.history import history_lines
    from dqcli.store.queries import Window

    where = {name: given[name] for name in ("store", "suite", "tag", "variables")}
    search = Search(**where, select=(*filter(None, [test]), *select))
    now, is_json = given["now"] or current_time(), given["format"] == "json"
    if given["strict"] and not given["merge"]:
        raise click.UsageError("--strict goes with --merge.")
    if given["prune_before"] is not None:
        _prune(search, now, given)
        return
    last = given["last"] or (None if is_json or given["since"] or given["merge"] else _SHOWN_RUNS)
    window = Window.between(given["since"], given["until"], now, batch=given["batch"], last=last)
    if given["merge"]:
        _merge(search, window, given)
    else:
        results = history(search, window)
        _show("History", search, results, history_lines(results, verbose=given["verbose"]), given)


def _merge(search: "Search", window: "Window", given: dict[str, Any]) -> None:
    from dqcli.commands.history.merging import merge
    from dqcli.report.history import merged_lines

    results = merge(search, window)
    _show("Merged history", search, results, merged_lines(results), given)
    if given["strict"] and (not results or any(result.is_doubtful for result in results)):
        sys.exit(1)


def _show(
    title: str,
    search: "Search",
    results: "Sequence[Result]",
    lines: "Iterable[Line]",
    given: dict[str, Any],
) -> None:
    from dqcli.cli.output import print_lines, print_text, print_unwritten, write_file
    from dqcli.model.json_codec import plain_json

    if given["format"] == "json":
        shown = {"results": [result.to_dict() for result in results]}
        print_text(plain_json(shown, indent=2), is_json=True)
    else:
        print_lines(lines)
    if given["dry_run"]:
        print_unwritten(given["html"])
    elif given["html"]:
        from dqcli.report.html.history_pages import results_page
        from dqcli.report.html.render import page_text

        write_file(given["html"], page_text(results_page(title, results)), search.access())


def _prune(search: "Search", now: "datetime", given: dict[str, Any]) -> None:
    from dqcli.cli.output import print_text, print_unwritten
    from dqcli.commands.history.search import prune
    from dqcli.model.display import plural
    from dqcli.model.json_codec import plain_json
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
        summary = {"pruned": count, "before": before, "dry_run": dry_run}
        print_text(plain_json(summary), is_json=True)
    else:
        verb = "Would delete" if dry_run else "Deleted"
        cutoff = text_of(before.replace(microsecond=0))
        print_text(f"{verb} {plural(count, 'result')} from before {cutoff}.")
