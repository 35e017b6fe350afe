"""Fitted parameters (the manual's learned values), saved to treat later batches the same way."""

import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from dqcli.model.errors import MeasureError, SpecError

# Values are kept as text, which loses no digit, and read again by their column's kind.
Param = list[str | None]
SavedParams = dict[str, dict[str, Param]]


class FittedParams:
    """One data set's fitted parameters. With `given`, it fits nothing and uses those."""

    def __init__(self, given: dict[str, Param] | None = None) -> None:
        self.fitted: dict[str, Param] = {}
        self.are_loaded = given is not None
        self._given = given
        self._asked: Counter[str] = Counter()

    def fit_or_load(self, topics: list[str], fit: Callable[[], list[Param]]) -> list[Param]:
        """Return a parameter for each topic. `fit` finds them all, so that one scan can serve."""
        self._asked.update(topics)
        topics = [t if self._asked[t] == 1 else f"{t} ({self._asked[t]})" for t in topics]
        if self._given is None:
            params = fit()
        elif missing := [topic for topic in topics if topic not in self._given]:
            raise MeasureError(
                f"What was learned earlier has nothing on '{missing[0]}'. "
                "Learn it again with the same steps."
            )
        else:
            params = [self._given[topic] for topic in topics]
        self.fitted |= zip(topics, params, strict=True)
        return params


def read_params(path: Path) -> SavedParams:
    try:
        return msgspec.json.decode(path.read_bytes(), type=SavedParams)
    except OSError as error:
        raise SpecError(f"Cannot read {path}: {error.strerror}.") from None
    except msgspec.DecodeError as error:
        raise SpecError(f"{path} is not a file that --save wrote: {error}.") from None


def params_json(fitted: Any) -> bytes:
    return json.dumps(fitted, indent=2).encode() + b"\n"
