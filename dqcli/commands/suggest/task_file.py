"""Drafts a task file from table profiles."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dqcli.commands.suggest.column_profile import ColumnProfile
from dqcli.commands.suggest.foreign_keys import ForeignKey
from dqcli.commands.suggest.proposals import Proposal, proposals, tolerating
from dqcli.commands.suggest.table_profile import TableProfile
from dqcli.commands.suggest.table_selection import location, short_name
from dqcli.commands.suggest.yaml_writer import comment, document, entries, item
from dqcli.model.display import plural
from dqcli.model.kinds import Kind
from dqcli.model.tables import column_names

_PREFACE = (
    "Drafted by dq suggest. These tests describe the data as it was, faults included, with room "
    "for an ordinary next batch. Keep those that say what should be true, and tighten them."
)
_MASKED = " Columns that look personal are masked, and none of their values is shown here."


def task_file(
    profiles: Sequence[TableProfile], links: Sequence[ForeignKey], preamble: Mapping[str, Any]
) -> str:
    is_one = len(profiles) == 1
    has_masks = any(column.is_masked for each in profiles for column in each.measured)
    head = dict(preamble)
    if is_one:
        head["defaults"] = {"definition": location(profiles[0].table)}
    tests = [(each, proposal) for each in profiles for proposal in _proposals(each, links)]
    prefixes = {each: "" if is_one else f"{short_name(each.table)}." for each in profiles}
    ids = column_names([prefixes[each] + proposal.name for each, proposal in tests])
    tasks = [
        _task(id, proposal, {} if is_one else location(each.table))
        for id, (each, proposal) in zip(ids, tests, strict=True)
    ]
    tasks[0].insert(0, "tasks:")
    return document(
        [comment(_PREFACE + (_MASKED if has_masks else "")), list(entries(head)), *tasks]
    )


def _task(id: str, proposal: Proposal, place: dict[str, Any]) -> list[str]:
    task = {"id": id, "definition": place | proposal.definition, "expect": proposal.expect}
    return [*comment(proposal.reason, 2), *item({key: part for key, part in task.items() if part})]


def _proposals(profile: TableProfile, links: Sequence[ForeignKey]) -> Iterator[Proposal]:
    yield _schema(profile)
    if not profile.rows:
        # An empty table gets only the tests that carry a mask, and they must allow it to be empty.
        for column in profile.measured:
            if column.is_masked:
                for proposal in proposals(column, is_key=False):
                    yield proposal._replace(expect={"count": {"at_least": 0}, **proposal.expect})
        return
    full = [c.name for c in profile.measured if not c.nulls and not c.is_masked]
    if full:
        yield Proposal("complete", "No NULLs.", {"method": "complete", "column": full})
    if key := profile.compound_key:
        yield Proposal("key", "Together they are a key.", {"method": "unique", "key": list(key)})
    keys = profile.keys
    for column in profile.measured:
        yield from proposals(column, is_key=column in keys)
    yield from (_reference(link) for link in links if link.child is profile)


def _schema(profile: TableProfile) -> Proposal:
    size = f"{plural(profile.rows, 'row')} and {plural(len(profile.columns), 'column')}"
    reason = " ".join([f"{profile.table} has {size}. A new column warns.", *profile.problems()])
    types = {column.name: _family(column) for column in profile.columns}
    expect = {"extra": {"equals": 0, "alert": "warning"}}
    return Proposal("columns", reason, {"method": "schema", "columns": types}, expect)


def _family(column: ColumnProfile) -> str:
    """Return a column's schema type, or `any` if it may differ in a batch without stray words."""
    is_unsure = column.error or column.kind is Kind.OTHER or column.numeric_share > 0.5
    return "any" if is_unsure else column.kind.family


def _reference(link: ForeignKey) -> Proposal:
    is_single = len(link.columns) == 1
    own = {"column": link.columns[0]} if is_single else {"key": list(link.columns)}
    parent = location(link.parent) | {"column": link.keys[0] if is_single else list(link.keys)}
    definition = {**own, "method": "reference", "references": parent}
    name = f"{'_'.join(link.columns)}_known"
    proposal = Proposal(name, f"It refers to {link.parent}.", definition)
    return tolerating(proposal, link.orphans, link.values)
