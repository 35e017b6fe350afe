"""Data quality tests in YAML, measured exactly inside any database or on files."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dqcli.api import run
    from dqcli.model.errors import DataQualityError, DqError, SpecError
    from dqcli.model.results import Report

__all__ = ["DataQualityError", "DqError", "Report", "SpecError", "run"]

# Names load on first use, so that the command starts quickly.
_HOMES = {
    "run": "api",
    "Report": "model.results",
    **dict.fromkeys(("DataQualityError", "DqError", "SpecError"), "model.errors"),
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dqcli' has no attribute '{name}'")
    return getattr(import_module(f"dqcli.{_HOMES[name]}"), name)
