"""Proposes tests for one column from its profile, each with its reason."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

from dqcli.commands.suggest import margins, name_hints
from dqcli.commands.suggest.column_profile import ColumnProfile
from dqcli.model.display import plural, show

_LONGEST_CODE = 80
_MAX_NUMERIC_CODES = 20
# Rows for each code, below which values are names rather than codes.
_ROWS_A_CODE = 3
_ROWS_A_NUMERIC_CODE = 10
_ANY_NULLS = {"pctnull": {"at_most": 100}}


class Proposal(NamedTuple):
    """A proposed test. Its id is its `name`, after that of its table if there are several."""

    name: str
    reason: str
    definition: dict[str, Any]
    expect: dict[str, Any] = {}


def proposals(column: ColumnProfile, *, is_key: bool) -> Iterator[Proposal]:
    found = [_unique(column) if is_key else None, _nulls(column)]
    if column.present:
        found += _on_values(column)
    if column.is_masked and not any(found):
        found.append(Proposal("masked", "It looks personal.", {"method": "complete"}, _ANY_NULLS))
    mask = {"mask": True} if column.is_masked else {}
    for each in filter(None, found):
        definition = {"column": column.name, **each.definition, **mask}
        yield each._replace(name=f"{column.name}_{each.name}", definition=definition)


def _on_values(column: ColumnProfile) -> list[Proposal | None]:
    """Propose tests on the values. A closed list of codes makes any other needless."""
    codes = _codes(column)
    if codes and not codes.expect:
        return [codes]
    return [codes, _pattern(column) or _numbers(column) or _dates(column)]


def tolerating(
    proposal: Proposal, faults: int, values: int, metric: str = "compliance"
) -> Proposal:
    """Loosen a test that a few rows break today, so that it warns if they become more."""
    if not faults:
        return proposal
    least = 1 - margins.percent_allowed(faults, values) / 100
    reason = (
        f"{proposal.reason} {plural(faults, 'value')} of {values:,} did not pass: "
        "mend that, then remove 'expect'."
    )
    expect: dict[str, Any] = {metric: {"at_least": least, "alert": "warning"}}
    if proposal.definition["method"] == "range":
        expect |= {"toolow": 0, "toohigh": 0}  # Stray words excuse no wild number.
    return proposal._replace(reason=reason, expect=expect)


def measured_pattern(column: ColumnProfile) -> tuple[str, int] | None:
    """Return the column's pattern, and how many values break it."""
    # A pattern inferred before the column was found to be personal may spell out its values.
    if column.pattern is None or column.is_masked != column.looks_personal:
        return None
    return column.pattern, column.metrics("pattern")["invalid"]


def _unique(column: ColumnProfile) -> Proposal:
    proposal = Proposal("unique", "It looks like a key.", {"method": "unique"})
    return tolerating(proposal, column.metrics("key")["duplicates"], column.present, "distinctness")


def _nulls(column: ColumnProfile) -> Proposal | None:
    """Propose a test of NULLs. Complete columns share one, but a masked one needs its own."""
    rows, definition = column.nulls + column.present, {"method": "complete"}
    if not column.nulls:
        return Proposal("complete", "No NULLs.", definition) if column.is_masked and rows else None
    if (most := margins.percent_allowed(column.nulls, rows)) == 100:
        return None
    reason = f"NULL in {column.nulls:,} of {plural(rows, 'row')}."
    return Proposal("nulls", reason, definition, {"pctnull": {"at_most": most, "alert": "warning"}})


def _codes(column: ColumnProfile) -> Proposal | None:
    counts = column.frequencies
    if not counts or column.grows or not _are_codes(column, counts):
        return None
    counted, singletons = plural(len(counts), "code"), sum(count == 1 for count in counts.values())
    if column.is_masked:
        most = {"distinct": {"at_most": len(counts)}}
        return None if singletons else Proposal("codes", f"{counted}.", {"method": "code"}, most)
    values = sorted(map(Decimal, counts)) if column.is_whole else sorted(counts)
    proposal = Proposal("codes", f"{counted}.", {"method": "code", "values": values})
    if not singletons:
        return proposal
    # Good-Turing: the share of codes seen once estimates the next batch's share of new codes.
    reason = (
        f"{counted}, {singletons:,} of them in just one row, so a few new ones are let through."
    )
    return tolerating(proposal, singletons, column.present)._replace(reason=reason)


def _are_codes(column: ColumnProfile, counts: dict[str, int]) -> bool:
    if column.is_whole:
        is_few = len(counts) <= _MAX_NUMERIC_CODES and all(c.lstrip("-").isdigit() for c in counts)
        is_named = name_hints.is_category(column.name) or name_hints.is_label(column.name)
        return is_few and min(counts.values()) >= (2 if is_named else _ROWS_A_NUMERIC_CODE)
    are_short = max(map(len, counts)) <= _LONGEST_CODE
    return are_short and column.present >= _ROWS_A_CODE * len(counts)


def _pattern(column: ColumnProfile) -> Proposal | None:
    if (found := measured_pattern(column)) is None:
        return None
    pattern, invalid = found
    definition = {"method": "text", "pattern": pattern, "metrics": ["nulls", "invalid"]}
    return tolerating(Proposal("pattern", "It has one shape.", definition), invalid, column.present)


def _numbers(column: ColumnProfile) -> Proposal | None:
    found = column.numbers
    if found.get("min") is None:
        return None
    reason = "" if column.is_masked else f"From {show(found['min'])} to {show(found['max'])}. "
    low, high = (margins.magnitudes if column.is_masked else margins.number_range)(found)
    if column.grows or column.metrics("key"):
        reason += "It may grow without limit."
        low, high = 0 if found["min"] >= 0 else None, None
    elif name_hints.is_percentage(column.name) and found["min"] >= 0 and 1 < found["max"] <= 100:
        low, high = 0, 100
    if low is None and high is None:
        proposal = Proposal("numbers", reason, {"method": "amount", "metrics": ["min", "max"]})
    else:
        proposal = Proposal("range", reason.strip(), {"method": "range", "range": [low, high]})
    return tolerating(proposal, found["invalid"], column.present)


def _dates(column: ColumnProfile) -> Proposal | None:
    found, unreadable = column.metrics("basics"), column.metrics("dates").get("invalid")
    if found.get("newest") is None or unreadable is None:
        return None
    oldest, newest = found["oldest"], found["newest"]
    seen = "" if column.is_masked else f"From {show(oldest)} to {show(newest)}. "
    ends = margins.date_range(oldest, newest, is_masked=column.is_masked)
    definition = {"method": "range", "range": list(ends)}
    proposal = Proposal("range", f"{seen}Dates have room to move on.", definition)
    return tolerating(proposal, unreadable, column.present)
