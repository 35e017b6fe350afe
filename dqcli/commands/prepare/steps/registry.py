"""The registry of preparation steps. The built-in step `pivot` is `PivotStep` in pivot.py."""

from pkgutil import iter_modules

from dqcli.commands.prepare.step_base import Step
from dqcli.commands.prepare.steps import __path__ as folder
from dqcli.plugins import Registry

_NAMES = [module.name for module in iter_modules(folder) if module.name != "registry"]

STEPS: Registry[type[Step]] = Registry(
    "dqcli.steps", Step, {name: f"{__package__}.{name}:{name.capitalize()}Step" for name in _NAMES}
)
