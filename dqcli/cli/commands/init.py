"""The options and output of `dq init`."""

import click

_EXAMPLES = """\b
Example:
  dq init example && cd example && dq run
To start from your own data instead:
  dq suggest claims.csv > tasks.yaml
"""

_NEXT = {
    "dq run": "test the claims at two stages, raw and refined",
    "dq compare raw refined": "see what was lost between the stages",
    "dq clean": "repair the raw claims",
    "dq prepare": "build a table of features",
    "dq report --html report.html": "see all the results on one page",
}


@click.command("init", epilog=_EXAMPLES, short_help="Write a small example to try.")
@click.argument("folder", type=click.Path(file_okay=False), default=".")
def command(folder: str) -> None:
    """Write sample data, and YAML that tests, compares, cleans and prepares it.

    FOLDER is the current one by default. No file is ever overwritten.
    """
    import shlex
    from pathlib import Path

    from dqcli.cli.output import print_lines
    from dqcli.commands.init import write_example

    place = Path(folder)
    names = write_example(place)
    steps = [f"{step:<30}# {purpose}" for step, purpose in _NEXT.items()]
    if not place.samefile("."):
        steps.insert(0, f"cd {shlex.quote(folder)}")
    lines = ["The example is ready:", *(f"  {place / name}" for name in names)]
    lines += ["", "Try:", *(f"  {step}" for step in steps)]
    print_lines([line] for line in lines)
