"""Drafts a cleaning spec from a profile. It offers few rules: a false one changes right values."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from dqcli.commands.suggest.column_profile import ColumnProfile
from dqcli.commands.suggest.functional_dependencies import FunctionalDependency, dependencies
from dqcli.commands.suggest.proposals import measured_pattern
from dqcli.commands.suggest.table_profile import TableProfile
from dqcli.commands.suggest.table_selection import location, short_name
from dqcli.commands.suggest.yaml_writer import comment, document, entries, item
from dqcli.io.formats.registry import suffix_of
from dqcli.io.sources.open_sources import Sources
from dqcli.model.display import plural
from dqcli.model.errors import MeasureError
from dqcli.model.tables import Table

# A quality term, after the reason for it.
Term = tuple[str, dict[str, Any]]

_PREFACE = (
    "Drafted by dq suggest. Each term is a guess from the data, and dq clean changes values to "
    "meet it: delete any that is not a rule of yours. See the repairs first with "
    "dq clean --dry-run."
)
_MAX_FILLED = 0.1
# Of two spellings of a code, one that is this many times rarer is a typo.
_RARER = 5


def cleaning_spec(profile: TableProfile, preamble: Mapping[str, Any], sources: Sources) -> str:
    if not profile.rows or not profile.measured:
        raise MeasureError(f"{profile.table} has no values to learn from. Name a table with rows.")
    head = {**preamble, "input": location(profile.table), **_outputs(profile.table)}
    if key := _key(profile):
        head["key"] = key
    mined = dependencies(profile, sources)
    linked = {name for found in mined for name in (found.key, found.column)}
    formats = {c.name: term for c in profile.measured if (term := _format_term(c, linked))}
    terms = [*_dependency_terms(mined), *_null_terms(profile, mined), *formats.values()]
    if placeholder := _placeholder_term(profile, is_needed=not terms):
        terms.append(placeholder)
        # Any term opens its columns to repairs, so protect those that only the placeholder names.
        named = placeholder[1]["column"]
        if untouched := [name for name in named if name not in linked and name not in formats]:
            head["protect"] = untouched
    head["max_changes"] = "20%"
    quality = [[*comment(reason, 2), *item(term)] for reason, term in terms]
    quality[0].insert(0, "quality:")
    return document([comment(_PREFACE), list(entries(head)), *quality])


def _outputs(table: Table) -> dict[str, Any]:
    if table.source:
        output = location(table) | {"table": f"{table.name}_cleaned"}
        return {"output": output, "changes": re.sub(r"\W", "_", table.name) + "_changes.csv"}
    is_glob = not Path(table.name).is_file()
    name = "cleaned/{name}" if is_glob else short_name(table)
    suffix = suffix_of(table.name)
    ending = ".csv" if suffix == "xlsx" else f".{suffix}"
    return {"output": {"table": f"{name}_cleaned{ending}"}, "changes": f"{name}_changes.csv"}


def _key(profile: TableProfile) -> list[str]:
    """Choose the spec's key. It must not be masked, since the list of changes shows it."""
    unique = (c for c in profile.keys if not c.nulls and not c.metrics("key")["duplicates"])
    candidates = [*([column.name] for column in unique), list(profile.compound_key)]
    masked = {column.name for column in profile.measured if column.is_masked}
    return next((key for key in candidates if masked.isdisjoint(key)), [])


def _dependency_terms(mined: Sequence[FunctionalDependency]) -> Iterator[Term]:
    by_key = defaultdict(list)
    for found in mined:
        by_key[found.key].append(found)
    for key, own in by_key.items():
        listed = ", ".join(
            f"{found.column} ({plural(found.conflicts, 'conflict')})" for found in own
        )
        term = {"method": "dependency", "key": [key], "column": [found.column for found in own]}
        yield f"{key} seems to determine {listed}.", term


def _null_terms(profile: TableProfile, mined: Sequence[FunctionalDependency]) -> Iterator[Term]:
    determined, most = {found.column for found in mined}, _MAX_FILLED * profile.rows
    if names := [c.name for c in profile.measured if c.name in determined and 0 < c.nulls <= most]:
        yield "A few NULLs, which a dependency may fill.", {"method": "complete", "column": names}


def _placeholder_term(profile: TableProfile, *, is_needed: bool) -> Term | None:
    """Return a term that repairs nothing. A mask needs a term, and a spec needs at least one."""
    if masked := [column.name for column in profile.measured if column.is_masked]:
        reason = "These look personal. The term only keeps their values out of reports."
        return reason, {"method": "text", "column": masked, "mask": True}
    if not is_needed:
        return None
    reason = "Nothing was found to mend. Put your own rules here, and remove 'protect'."
    return reason, {"method": "text", "column": [profile.measured[0].name]}


def _format_term(column: ColumnProfile, linked: set[str]) -> Term | None:
    own = {"column": column.name}
    if variants := _variant_spellings(column):
        values = sorted(column.frequencies.keys() - variants)
        reason = f"Other spellings differ just in case or spaces: {len(variants):,} of them."
        return reason, {"method": "code", **own, "values": values}
    if found := measured_pattern(column):
        pattern, exceptions = found
        if exceptions or column.name in linked:
            reason = f"It has one shape, with {plural(exceptions, 'exception')}."
            return reason, {"method": "text", **own, "pattern": pattern}
    if column.is_amount and (invalid := column.metrics("basics")["invalid"]):
        return f"Numbers, but for {plural(invalid, 'value')}.", {"method": "amount", **own}
    return None


def _variant_spellings(column: ColumnProfile) -> set[str]:
    """Find codes that differ only in case or spacing from a much commoner one."""
    counts = {} if column.is_masked else column.frequencies
    commonest: dict[str, int] = defaultdict(int)
    for code, count in counts.items():
        commonest[_normalised(code)] = max(commonest[_normalised(code)], count)
    return {
        code for code, count in counts.items() if _RARER * count <= commonest[_normalised(code)]
    }


def _normalised(code: str) -> str:
    return " ".join(code.casefold().split())
