"""The options and output of `dq schema`."""

import click

_EXAMPLES = """\b
Example:
  dq schema tasks > tasks.schema.json
Then start a task file with this line, for editors that check YAML:
  # yaml-language-server: $schema=tasks.schema.json
"""

# For each kind of file, the function that gives its schema.
_SCHEMAS = {
    "tasks": "dqcli.config.json_schema:tasks_schema",
    "clean": "dqcli.commands.clean.spec.schema:clean_schema",
    "prepare": "dqcli.commands.prepare.config.json_schema:prepare_schema",
}


@click.command("schema", epilog=_EXAMPLES, short_help="Print a JSON Schema for editors.")
@click.argument("kind", type=click.Choice(list(_SCHEMAS)), default="tasks")
def command(kind: str) -> None:
    """Print the JSON Schema of a kind of file, for completion and checks in an editor."""
    from pkgutil import resolve_name

    from dqcli.cli.output import print_json

    print_json(resolve_name(_SCHEMAS[kind])())
