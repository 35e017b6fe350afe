"""Judges, which decide whether a metric is acceptable: a function, a number or bounds."""

import ast
import linecache
import re
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from types import CodeType
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import asdict

from dqcli.model.errors import MeasureError, suggestion
from dqcli.model.expectations import Bound, Level
from dqcli.model.values import text_of, utc

Judge = Callable[[Any], Any] | float | Mapping[str, float]

_LIMITS = ("equals", "at_least", "above", "at_most", "below")
_BOOLEANS = {"True": "true", "False": "false", "1": "true", "0": "false"}


class Bin(NamedTuple):
    """The number of rows that have a value, and their share of the rows that are not NULL."""

    absolute: int
    ratio: float


class Histogram(Mapping[str, Bin]):
    """Maps values to bins, commonest first. `h[1]` is `h["1"]`; an absent value's bin is empty."""

    def __init__(self, pairs: list[list[Any]], *, is_binned: bool) -> None:
        self._is_binned = is_binned
        self._counts: dict[str, int] = dict(map(tuple, pairs))
        self._total = sum(self._counts.values())

    @property
    def number_of_bins(self) -> int:
        return len(self)

    def __getitem__(self, value: Any) -> Bin:
        if value is None:
            raise LookupError("NULLs have no bin. Use has_completeness.")
        if self._is_binned and value not in self:
            raise LookupError(f"there is no bin {value!r}. They are {list(self)}.")
        count = self._counts.get(self._key(value), 0)
        return Bin(count, count / max(1, self._total))

    def __contains__(self, value: object) -> bool:
        return self._key(value) in self._counts

    def __iter__(self) -> Iterator[str]:
        return iter(self._counts)

    def __len__(self) -> int:
        return len(self._counts)

    def _key(self, value: Any) -> str:
        """Find a value's spelling. A model may give class 1 as 1.0 or True; a miss reads as 0."""
        text = code_of(value)
        whole = re.sub(r"(?<=\d)\.0+$", "", text)
        spellings = (text, whole, _BOOLEANS.get(whole), {"true": "1", "false": "0"}.get(text))
        return next((each for each in spellings if each and each in self._counts), text)


def code_of(value: Any) -> str:
    """Return a value as the method `code` spells it."""
    if isinstance(value, np.generic):
        value = float(str(value)) if isinstance(value, np.floating) else value.item()
    if isinstance(value, datetime):
        return utc(value).strftime("%Y-%m-%d %H:%M:%S.%f").rstrip("0").removesuffix(".")
    return text_of(value)


class PythonBound(Bound, frozen=True, kw_only=True):
    """A bound that may be a Python function, and may carry a hint to show with its finding."""

    function: Callable[[Any], Any] | None = None
    hint: str | None = None
    is_binned: bool = False

    def holds(self, value: Any) -> bool:
        if self.function is None:
            return super().holds(value)
        try:
            if isinstance(value, list):
                value = Histogram(value, is_binned=self.is_binned)
            # A list of verdicts, or a verdict with a message, would always be true.
            if not isinstance(verdict := self.function(value), bool | np.bool_):
                kind = "None" if verdict is None else f"a {type(verdict).__name__}"
                raise TypeError(f"it returned {kind}, and must return True or False")
            return bool(verdict)
        except Exception as error:
            message = f"The judge {_describe(self.function)} raised {type(error).__name__}"
            raise MeasureError(f"{message}: {error}", redacted=message) from error

    def wording(self, metric: str) -> str:
        text = super().wording(metric) if self.function is None else _describe(self.function)
        return f"{text} ({self.hint})" if self.hint else text


def bound_of(judge: Judge | None, level: Level, metric: str) -> Bound:
    if callable(judge):
        return PythonBound(function=judge, alert=level, is_binned=metric == "histogram")
    limits: Any = judge if isinstance(judge, Mapping) else {"equals": judge}
    if unknown := [str(key) for key in limits if key not in _LIMITS]:
        raise ValueError(f"A bound has no key '{unknown[0]}'.{suggestion(unknown[0], _LIMITS)}")
    if not limits or not all(map(_is_limit, limits.values())):
        raise ValueError(
            f'{judge!r} cannot judge. Give a function, a number, or bounds like {{"at_most": 5}}.'
        )
    typed: dict[str, Any] = {test: Decimal(str(limit)) for test, limit in limits.items()}
    return Bound(**typed, alert=level)


def _is_limit(limit: object) -> bool:
    return isinstance(limit, Real | Decimal) and not isinstance(limit, bool) and limit == limit


def plain_bound(bound: Bound) -> Bound:
    """Return a bound without its function, so that the result that keeps it can be pickled."""
    return Bound(**bound.limits(), alert=bound.alert) if isinstance(bound, PythonBound) else bound


def with_hint(bound: Bound, hint: str | None) -> Bound:
    return PythonBound(**{**asdict(bound), "hint": hint}) if hint else bound


def _describe(function: Callable[..., Any]) -> str:
    """Return a function's name, or a lambda's source where that is available."""
    name = getattr(function, "__name__", type(function).__name__)
    return _lambda_source(function.__code__) if name == "<lambda>" else name


@lru_cache(1024)
def _lambda_source(code: CodeType) -> str:
    try:
        tree = ast.parse("".join(linecache.getlines(code.co_filename)))
    except (SyntaxError, ValueError):
        return "a lambda"
    starts = {(line, column) for line, _, column, _ in code.co_positions()}
    found = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno
        if any(
            (part.lineno, part.col_offset) in starts
            for part in ast.walk(node.body)
            if isinstance(part, ast.expr)
        )
    ]
    # Of lambdas inside each other, the innermost comes last.
    return ast.unparse(found[-1]) if found else "a lambda"
