from typing import TYPE_CHECKING, Any

import click

from dqcli.cli import options

if TYPE_CHECKING:
    from datetime import datetime

    from dqcli.history import Search

_EXAMPLES = """\b
Examples:
  dq history                               every test, in a line each
  dq history X001 --tag raw --since 14d    one test, with a trend for each metric
  dq history --format json --since 2026-01-01 --until 2026-01-31
  dq history --prune-before 400d --dry-run
"""

_SHOWN_RUNS = 20


@click.command("history", epilog=_EXAMPLES, short_help="Show recorded results over time.")
@click.argument("test", required=False)
@options.window(f"Only each test's last runs; {_SHOWN_RUNS} in text, unless --since is given.")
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
    from dqcli.cli.output import say, say_lines, write
    from dqcli.history import Search, history
    from dqcli.model.codec import plain_json
    from dqcli.model.values import current_time
    from dqcli.report.history import history_lines
    from dqcli.store.queries import Window

    where = {name: given[name] for name in ("store", "suite", "tag", "variables")}
    search = Search(**where, select=(*filter(None, [test]), *select))
    now, is_json = given["now"] or current_time(), given["format"] == "json"
    if given["prune_before"] is not None:
        _prune(search, now, given)
        return
    last = given["last"] or (None if is_json or given["since"] else _SHOWN_RUNS)
    window = Window.between(given["since"], given["until"], now, batch=given["batch"], last=last)
    results = history(search, window)
    if is_json:
        say(
            plain_json({"results": [result.to_dict() for result in results]}, indent=2),
            is_json=True,
        )
    else:
        say_lines(history_lines(results, verbose=given["verbose"]))
    if given["html"]:
        from dqcli.report.html import page_text
        from dqcli.report.html.recorded import results_page

        write(given["html"], page_text(results_page("History", results)))


def _prune(search: "Search", now: "datetime", given: dict[str, Any]) -> None:
    from dqcli.cli.output import say
    from dqcli.history import prune
    from dqcli.model.codec import plain_json
    from dqcli.model.values import instant_of, text_of
    from dqcli.model.wording import plural

    if any(given[name] is not None for name in ("since", "until", "batch", "last")):
        raise click.UsageError("--prune-before takes no --since, --until, --batch or --last.")
    before, dry_run = instant_of(given["prune_before"], now), given["dry_run"]
    count = prune(search, before, dry_run=dry_run)
    if given["format"] == "json":
        say(plain_json({"pruned": count, "before": before, "dry_run": dry_run}), is_json=True)
    else:
        verb = "Would delete" if dry_run else "Deleted"
        cutoff = text_of(before.replace(microsecond=0))
        say(f"{verb} {plural(count, 'result')} from before {cutoff}.")
