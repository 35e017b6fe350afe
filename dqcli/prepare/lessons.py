"""What steps learn from the data, kept so that a later batch is treated in the same way."""

import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from dqcli.model.errors import MeasureError, SpecError

# Values are kept as text, which loses no digit, and read again by their column's kind.
Lesson = list[str | None]
Learned = dict[str, dict[str, Lesson]]


class Lessons:
    """One data set's. With `given`, it learns nothing and uses those."""

    def __init__(self, given: dict[str, Lesson] | None = None) -> None:
        self.learned: dict[str, Lesson] = {}
        self.are_given = given is not None
        self._given = given
        self._asked: Counter[str] = Counter()

    def recall(self, topics: list[str], learn: Callable[[], list[Lesson]]) -> list[Lesson]:
        """A lesson on each topic. `learn` finds them all, so that one scan can serve."""
        self._asked.update(topics)
        topics = [t if self._asked[t] == 1 else f"{t} ({self._asked[t]})" for t in topics]
        if self._given is None:
            lessons = learn()
        elif missing := [topic for topic in topics if topic not in self._given]:
            raise MeasureError(
                f"What was learned earlier has nothing on '{missing[0]}'. "
                "Learn it again with the same steps."
            )
        else:
            lessons = [self._given[topic] for topic in topics]
        self.learned |= zip(topics, lessons, strict=True)
        return lessons


def read_learned(path: Path) -> Learned:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Learned)
    except OSError as error:
        raise SpecError(f"Cannot read {path}: {error.strerror}.") from None
    except msgspec.DecodeError as error:
        raise SpecError(f"{path} is not a file that --save wrote: {error}.") from None


def learned_json(learned: Any) -> bytes:
    return json.dumps(learned, indent=2).encode() + b"\n"
