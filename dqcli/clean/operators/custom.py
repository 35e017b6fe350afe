"""A user's own operator.

It is any class that is built without arguments and has one method::

    def propose(self, table: TextTable, **parameters) -> Iterable[Repair]

The spec's other keys are its parameters. A list is swept in its order, and a mapping of `strict`
and `loose` from the one to the other.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec import field

from dqcli.clean.operators.base import Operator
from dqcli.clean.repairs import Repair
from dqcli.clean.table import TextTable
from dqcli.clean.user_code import import_object
from dqcli.model.errors import SpecError

_STEPS = 3


class CustomOperator(Operator, frozen=True):
    """`use` is 'module:Class'. Parameters may be text as typed: numbers in them are read."""

    use: str
    parameters: dict[str, Any] = field(default_factory=dict)

    name = "custom"
    is_default = False

    @property
    def label(self) -> str:
        return self.use

    def sweep(self) -> Sequence[dict[str, Any]]:
        spaces = {name: _space(value) for name, value in self.parameters.items()}
        steps = max(map(len, spaces.values()), default=1)
        return [
            {name: space[min(step, len(space) - 1)] for name, space in spaces.items() if space}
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


def _space(value: Any) -> list[Any]:
    if isinstance(value, Mapping) and value.keys() == {"strict", "loose"}:
        strict, loose = _typed(value["strict"]), _typed(value["loose"])
        if not isinstance(strict, float) and not isinstance(loose, float):
            return [strict, loose]
        return [strict + (loose - strict) * step / (_STEPS - 1) for step in range(_STEPS - 1)] + [
            loose
        ]
    return [*map(_typed, value)] if isinstance(value, list | tuple) else [_typed(value)]


def _typed(value: Any) -> Any:
    """A number where the text is one's usual spelling, so that `007` stays text."""
    if isinstance(value, str):
        with suppress(ValueError):
            if str(int(value)) == value:
                return int(value)
        with suppress(ValueError):
            if "." in value:
                return float(value)
    return value
