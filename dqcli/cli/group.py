"""The click group of all commands, and the mapping of exceptions to exit codes."""

from contextlib import suppress
from importlib import import_module
from pkgutil import iter_modules

import click

from dqcli.cli import commands
from dqcli.cli.exit_codes import ExitCode

_EXAMPLES = """\b
Examples:
  dq init example                write a small example to try
  dq run tasks.yaml --tag raw    measure, judge and record the tests of a stage
  dq compare raw refined         hold two stages to their agreements
  dq history X001                see a test's results over time

\b
Exit codes:
  0  passed, warnings included     2  a mistake in the command or the YAML
  1  the data failed a test        3  not measured, recorded or delivered

\b
Shell completion (or zsh_source, fish_source):
  eval "$(_DQ_COMPLETE=bash_source dq)"
"""

# These choose no data and name no output, so a later value may override an earlier one.
_REPEATABLE = ("format", "memory", "now", "timeout")


@click.group(epilog=_EXAMPLES, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="dqcli", prog_name="dq")
def dq() -> None:
    """Data quality tests in YAML, measured exactly inside any database or on files."""


def _refuse_repeats(command: click.Command) -> click.Command:
    """Make a second value for a single-valued option an error. Click would drop the first."""
    for option in command.params:
        takes_one = isinstance(option, click.Option) and not (option.is_flag or option.multiple)
        is_plain = option.callback is None and option.to_info_dict()["default"] is None
        if takes_one and is_plain and option.name not in _REPEATABLE:
            option.multiple, option.callback = True, _only_value
    return command


def _only_value(ctx: click.Context, option: click.Parameter, values: tuple[object, ...]) -> object:
    if any(value != values[0] for value in values):
        raise click.UsageError(
            f"{option.opts[-1]} takes one value. Give it once, or run the command for each.", ctx
        )
    return values[0] if values else None


for _module in iter_modules(commands.__path__):
    dq.add_command(_refuse_repeats(import_module(f"{commands.__name__}.{_module.name}").command))


def run_command_line(arguments: list[str]) -> int:
    """Run a command, print any error that it raises, and return the exit code."""
    try:
        return dq.main(arguments, prog_name="dq", standalone_mode=False) or ExitCode.PASSED
    except click.ClickException as error:
        with suppress(OSError):
            error.show()
        return ExitCode.USAGE
    except SystemExit as exit:
        return int(exit.code or 0)
    except Exception as error:
        return _report_error(error)


def _report_error(error: Exception) -> int:
    from dqcli.model.display import printable
    from dqcli.model.errors import DqError, SpecError, unexpected_error_text

    cause = printable(str(error)) if isinstance(error, DqError) else unexpected_error_text(error)
    with suppress(OSError):  # The exit code stands even if no one reads this.
        click.echo(f"Error: {cause}", err=True)
    return ExitCode.USAGE if isinstance(error, SpecError) else ExitCode.ERROR
