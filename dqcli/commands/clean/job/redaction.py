"""Finds the input's masked columns, and keeps their values out of the reports."""

from collections.abc import Sequence

from msgspec.structs import replace

from dqcli.commands.clean.job.column_roles import ColumnRoles
from dqcli.commands.clean.repairs import CellChange, Plan
from dqcli.commands.clean.spec.file import CleanSpec
from dqcli.commands.clean.spec.locations import JobLocations
from dqcli.masking.masks import Mask
from dqcli.masking.policy import MaskingPolicy
from dqcli.model.results import MASK

# A repair's reason may quote any column that the search read.
_WITHHELD = "withheld, as it may show masked values"


def masked_columns(
    policy: MaskingPolicy, spec: CleanSpec, locations: JobLocations, names: Sequence[str]
) -> frozenset[str]:
    """Return the input's hidden columns, with those that a repair may fill from a hidden one."""
    masked = policy.hidden(locations.input, names)
    for table in filter(None, (locations.output, spec.examples)):
        masked |= policy.hidden_by_name(table, names)
    for term in spec.terms:
        if (parent := term.method.parent()) and term.check.parent:
            hidden = policy.hidden(term.check.parent, parent.column)
            pairs = zip(term.method.named_columns(), parent.column, strict=True)
            referring = tuple(column for column, referenced in pairs if referenced in hidden)
            masked |= Mask(spec.input, referring).among(names)
    return masked


def redact_changes(changes: list[CellChange], roles: ColumnRoles) -> list[CellChange]:
    """Hide the masked cells and all reasons, if the search read a masked column."""

    def redact(change: CellChange) -> CellChange:
        if change.column in roles.masked:
            change = replace(change, old=change.old and MASK, new=change.new and MASK)
        return replace(change, column=roles.display_names[change.column], reason=_WITHHELD)

    return changes if roles.masked.isdisjoint(roles.searched) else list(map(redact, changes))


def redact_plan(plan: Plan, roles: ColumnRoles) -> Plan:
    """Drop the repairs that name a masked column, and hide the reasons of the others."""
    if roles.masked.isdisjoint(roles.searched):
        return plan
    return [replace(r, reason=_WITHHELD) for r in plan if roles.masked.isdisjoint(r.columns())]
