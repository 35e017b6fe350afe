"""A profile as a cleaning spec. A false rule would change right values, so few are offered."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from dqcli.commands.suggest.columns import ColumnProfile
from dqcli.commands.suggest.dependencies import Mined, dependencies
from dqcli.commands.suggest.draft_source import location
from dqcli.commands.suggest.probe import Probe
from dqcli.commands.suggest.profile import TableProfile
from dqcli.commands.suggest.proposals import pattern_found
from dqcli.commands.suggest.references import title
from dqcli.commands.suggest.yaml_writer import comment, document, entries, item
from dqcli.io.formats.registry import suffix_of
from dqcli.model.display import plural
from dqcli.model.errors import MeasureError
from dqcli.model.tables import Table

Term = tuple[str, dict[str, Any]]

_PREFACE = (
    "Drafted by dq suggest. Each term is a guess from the data, and dq clean changes values to "
    "meet it: delete any that is not a rule of yours. See the repairs first with "
    "dq clean --dry-run."
)
_MOST_FILLED = 0.1
# Of two spellings of a code, one that is this much rarer is a slip.
_RARER = 5


def cleaning_spec(profile: TableProfile, sources: Mapping[str, str], probe: Probe) -> str:
    if not profile.rows or not profile.measured:
        raise MeasureError(f"{profile.table} has no values to learn from. Name a table with rows.")
    head: dict[str, Any] = {"sources": sources} if sources else {}
    head |= {"input": location(profile.table), **_outputs(profile.table)}
    if key := _key(profile):
        head["key"] = key
    mined = dependencies(profile, probe)
    linked = {name for found in mined for name in (found.key, found.column)}
    formats = {c.name: term for c in profile.measured if (term := _format_term(c, linked))}
    terms = [*_dependency_terms(mined), *_null_terms(profile, mined), *formats.values()]
    # Any term opens its columns to repairs, even one that is there for another reason.
    watching, watched = _watching_term(profile, is_needed=not terms)
    if untouched := [name for name in watched if name not in linked and name not in formats]:
        head["protect"] = untouched
    head["max_changes"] = "20%"
    terms += watching
    quality = [[*comment(reason, 2), *item(term)] for reason, term in terms]
    quality[0].insert(0, "quality:")
    return document([comment(_PREFACE), list(entries(head)), *quality])


def _outputs(table: Table) -> dict[str, Any]:
    if table.source:
        output = location(table) | {"table": f"{table.name}_cleaned"}
        return {"output": output, "changes": re.sub(r"\W", "_", table.name) + "_changes.csv"}
    is_glob = not Path(table.name).is_file()
    name = "cleaned/{name}" if is_glob else title(table)
    suffix = suffix_of(table.name)
    ending = ".csv" if suffix == "xlsx" else f".{suffix}"
    return {"output": {"table": f"{name}_cleaned{ending}"}, "changes": f"{name}_changes.csv"}


def _key(profile: TableProfile) -> list[str]:
    """Not a masked one, since a row's key stands in the list of changes."""
    sound = (c for c in profile.keys if not c.nulls and not c.answer("key")["duplicates"])
    candidates = [*([column.name] for column in sound), list(profile.compound_key)]
    masked = {column.name for column in profile.measured if column.is_masked}
    return next((key for key in candidates if masked.isdisjoint(key)), [])


def _dependency_terms(mined: Sequence[Mined]) -> Iterator[Term]:
    by_key = defaultdict(list)
    for found in mined:
        by_key[found.key].append(found)
    for key, own in by_key.items():
        said = ", ".join(f"{found.column} ({plural(found.conflicts, 'conflict')})" for found in own)
        term = {"method": "dependency", "key": [key], "column": [found.column for found in own]}
        yield f"{key} seems to determine {said}.", term


def _null_terms(profile: TableProfile, mined: Sequence[Mined]) -> Iterator[Term]:
    determined, most = {found.column for found in mined}, _MOST_FILLED * profile.rows
    if names := [c.name for c in profile.measured if c.name in determined and 0 < c.nulls <= most]:
        yield "A few NULLs, which a dependency may fill.", {"method": "complete", "column": names}


def _watching_term(profile: TableProfile, *, is_needed: bool) -> tuple[list[Term], list[str]]:
    """A term that asks for nothing, and its columns. A mask needs a term, and so does a spec."""
    if masked := [column.name for column in profile.measured if column.is_masked]:
        reason = "These look personal. The term only keeps their values out of reports."
        return [(reason, {"method": "text", "column": masked, "mask": True})], masked
    if not is_needed:
        return [], []
    first = [profile.measured[0].name]
    reason = "Nothing was found to mend. Put your own rules here, and remove 'protect'."
    return [(reason, {"method": "text", "column": first})], first


def _format_term(column: ColumnProfile, linked: set[str]) -> Term | None:
    own = {"column": column.name}
    if slips := _slips(column):
        values = sorted(column.frequencies.keys() - slips)
        reason = f"Other spellings differ just in case or spaces: {len(slips):,} of them."
        return reason, {"method": "code", **own, "values": values}
    if (found := pattern_found(column)) and (found[1] or column.name in linked):
        reason = f"It has one shape, with {plural(found[1], 'exception')}."
        return reason, {"method": "text", **own, "pattern": found[0]}
    if column.is_amount and (invalid := column.answer("basics")["invalid"]):
        return f"Numbers, but for {plural(invalid, 'value')}.", {"method": "amount", **own}
    return None


def _slips(column: ColumnProfile) -> set[str]:
    """Codes that are a rare spelling of a common one. To be rare is not enough."""
    counts = {} if column.is_masked else column.frequencies
    commonest: dict[str, int] = defaultdict(int)
    for code, count in counts.items():
        commonest[_plain(code)] = max(commonest[_plain(code)], count)
    return {code for code, count in counts.items() if _RARER * count <= commonest[_plain(code)]}


def _plain(code: str) -> str:
    return " ".join(code.casefold().split())
