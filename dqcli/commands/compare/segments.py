"""Matches the segments of two results, whose engines may spell one value differently."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from datetime import date
from typing import Any, NamedTuple

from dqcli.model.results import Result, Segment, segment_key
from dqcli.model.values import parse_instant, parse_number, utc

_TIME = re.compile(r"\d{4}-\d\d-\d\d")
_PADDED = re.compile(r"[+-]?0\d")


class SegmentPair(NamedTuple):
    """One segment's result on each side. At most one side lacks it."""

    before: Result | None
    after: Result | None

    @property
    def segment(self) -> Segment:
        return next(side.segment for side in (self.after, self.before) if side)


def match_segments(before: Sequence[Result], after: Sequence[Result]) -> list[SegmentPair]:
    """Pair the results by segment, with None where a side lacks one."""
    segments = [result.segment or {} for result in (*before, *after)]
    typed = {name for each in segments for name, value in each.items() if _is_typed(value)}
    old, new = ({_normalized_key(r, typed): r for r in side} for side in (before, after))
    if len(old) + len(new) < len(segments):  # Normalizing made two segments of one side equal.
        old, new = ({segment_key(r.segment): r for r in side} for side in (before, after))
    keys = list(old | new)
    # A segmented test of an empty table has one result, with no segment.
    return [SegmentPair(old.get(key), new.get(key)) for key in keys if key or len(keys) == 1]


def _is_typed(value: Any) -> bool:
    return value is not None and not isinstance(value, str)


def _normalized_key(result: Result, typed: Collection[str]) -> str | None:
    segment = result.segment
    return segment_key(segment and {n: _normalized(v, n in typed) for n, v in segment.items()})


def _normalized(value: Any, is_typed: bool) -> Any:
    """A segment's value in a form that is the same in every engine.

    A file's `1.50` becomes a database's 1.5. Between two texts, `1.10` and `1.1` stay two codes.
    """
    if not isinstance(value, str):
        return utc(value) if isinstance(value, date) else value
    with suppress(ValueError):
        if _TIME.match(value):
            return parse_instant(value)
        if is_typed and not _PADDED.match(value):
            return value.lower() if value.isalpha() else parse_number(value)
    return value
