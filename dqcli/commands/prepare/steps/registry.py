"""Finds a step's class by its name in YAML: `pivot` is `PivotStep` in pivot.py."""

from importlib import import_module
from pkgutil import iter_modules

from dqcli.commands.prepare.step_base import Step
from dqcli.commands.prepare.steps import __path__ as folder

STEPS = [module.name for module in iter_modules(folder) if module.name != "registry"]


def step_named(name: str) -> type[Step]:
    """Import a step's class. Only those in use are imported, since some need NumPy."""
    step: type[Step] = getattr(import_module(f"{__package__}.{name}"), f"{name.capitalize()}Step")
    return step
