"""Adapts a user's class with a method `propose(table, **parameters)` to an operator."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from dqcli.commands.clean.operators.base import Operator
from dqcli.commands.clean.repairs import Repair
from dqcli.commands.clean.table import TextTable
from dqcli.commands.clean.user_code import import_object
from dqcli.model.errors import SpecError


class CustomOperator(Operator, frozen=True):
    """The operator that `use: 'module:Class'` names, with the spec's other keys as parameters."""

    use: str
    parameters: dict[str, Any] = {}

    name = "custom"
    is_default = False

    @property
    def label(self) -> str:
        return self.use

    def sweep(self) -> Sequence[dict[str, Any]]:
        sweeps = {name: _sweep_of(value) for name, value in self.parameters.items()}
        steps = max(map(len, sweeps.values()), default=1)
        return [
            {name: sweep[min(step, len(sweep) - 1)] for name, sweep in sweeps.items() if sweep}
            for step in range(max(steps, 1))
        ]

    def load(self) -> Any:
        if not hasattr(found := import_object(self.use), "propose"):
            raise SpecError(f"'{self.use}' is no operator: it has no method 'propose'.")
        return found

    def repairs(self, table: TextTable, setting: dict[str, Any]) -> Iterator[Repair]:
        for repair in self.load()().propose(table, **setting):
            if not isinstance(repair, Repair):
                raise TypeError(f"propose gave a {type(repair).__name__}, and not a Repair")
            if not all(isinstance(cell, str | None) for cell in (repair.old, repair.new)):
                raise TypeError("a Repair's old and new values must be text or None")
            yield repair


def _sweep_of(value: Any) -> list[Any]:
    """Expand a parameter into its sweep: a list as it is, or from `strict` to `loose`."""
    if isinstance(value, Mapping) and value.keys() == {"strict", "loose"}:
        strict, loose = _as_number(value["strict"]), _as_number(value["loose"])
        if {type(strict), type(loose)} in ({float}, {float, int}):
            return [strict, strict + (loose - strict) / 2, loose]
        return [strict, loose]
    return [*map(_as_number, value)] if isinstance(value, list | tuple) else [_as_number(value)]


def _as_number(value: Any) -> Any:
    """Convert text to a number if it is spelled like one, so that `007` stays text."""
    if isinstance(value, str):
        with suppress(ValueError):
            if str(int(value)) == value:
                return int(value)
        with suppress(ValueError):
            if "." in value:
                return float(value)
    return value
