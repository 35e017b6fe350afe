"""The options and output of `dq report`."""

from typing import Any

import click

from dqcli.cli import options

_EXAMPLES = """\b
Examples:
  dq report --html report.html
  dq report --html claims.html --select 'X00*' --tag refined --since 90d
"""

_SHOWN_RUNS = 30


@click.command("report", epilog=_EXAMPLES, short_help="Write the history as one HTML page.")
@click.option("--html", type=options.OUTPUT, required=True, help="The page to write.")
@options.window(f"Only each test's last runs; {_SHOWN_RUNS}, unless --since is given.")
@options.select
@options.suite
@options.variables
@options.store
@options.now
@click.option("-q", "--quiet", is_flag=True, help="Print nothing.")
def command(html: str, **given: Any) -> None:
    """Write the recorded results, and how their tags compare, as one page that works offline."""
    from dqcli.cli.output import print_lines, write_file
    from dqcli.commands.history.search import Search, history
    from dqcli.model.values import current_time
    from dqcli.report.html.history_pages import report_page
    from dqcli.report.html.render import render_page
    from dqcli.store.queries import Window

    search = Search(**{name: given[name] for name in Search.__struct_fields__})
    last = given["last"] or (None if given["since"] else _SHOWN_RUNS)
    now = given["now"] or current_time()
    window = Window.between(given["since"], given["until"], now, batch=given["batch"], last=last)
    page = report_page(history(search, window), search, window)
    write_file(html, render_page(page), search.access())
    if not given["quiet"]:
        print_lines([[f"{page.headline}. Wrote {html}."]])
