"""Data quality tests in YAML, measured exactly inside any database or on files."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dqcli.api import clean, compare, prepare, run
    from dqcli.assertions import Assertion
    from dqcli.model.errors import DataQualityError, DataQualityWarning, DqError, SpecError
    from dqcli.model.results import Report

__all__ = [
    "Assertion",
    "DataQualityError",
    "DataQualityWarning",
    "DqError",
    "Report",
    "SpecError",
    "clean",
    "compare",
    "prepare",
    "run",
]

# Names load on first use, so that the command starts quickly.
_MODULES = {
    "dqcli.api": ("clean", "compare", "prepare", "run"),
    "dqcli.assertions": ("Assertion",),
    "dqcli.model.errors": ("DataQualityError", "DataQualityWarning", "DqError", "SpecError"),
    "dqcli.model.results": ("Report",),
}

# Python binds a subpackage to its name on the first import only. Doing that now, and undoing it,
# keeps `dqcli.clean` the function after `from dqcli.clean.repairs import Repair`.
import_module("dqcli.clean")
del globals()["clean"]


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(module), name)
    raise AttributeError(f"module 'dqcli' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
