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
_HOMES = {
    **dict.fromkeys(("run", "clean", "compare", "prepare"), "api"),
    "Assertion": "assertions",
    "Report": "model.results",
    **dict.fromkeys(
        ("DataQualityError", "DataQualityWarning", "DqError", "SpecError"), "model.errors"
    ),
}

# Python binds a subpackage to its name on the first import only. Doing that now, and undoing it,
# keeps `dqcli.clean` the function after `from dqcli.clean.repairs import Repair`.
import_module("dqcli.clean")
del globals()["clean"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dqcli' has no attribute '{name}'")
    return getattr(import_module(f"dqcli.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
