"""Imports the user's functions and classes that a spec names as `module:name`."""

import pkgutil
from typing import Any

from dqcli.model.errors import SpecError


def import_object(path: str) -> Any:
    try:
        return pkgutil.resolve_name(path)
    except Exception as error:
        raise SpecError(
            f"'{path}' cannot be loaded: {error}. Write it as 'module:name', "
            "and install the module or add its folder to PYTHONPATH."
        ) from error
