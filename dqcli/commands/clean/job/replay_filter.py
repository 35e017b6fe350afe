"""Selects which of a plan's repairs may be saved, and which apply to a given input."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from dqcli.commands.clean.job.column_roles import ColumnRoles, at_position
from dqcli.commands.clean.repairs import Repair
from dqcli.commands.clean.spec.plan_file import PlanOrigin, SavedPlan
from dqcli.model.display import plural
from dqcli.model.errors import SpecError
from dqcli.model.tables import find_column

WITHHELD = "withheld, as it may show masked values"


def columns_of(repair: Repair) -> list[str]:
    return [repair.column, *repair.where, *([repair.bound.column] if repair.bound else [])]


def saved(plan: Sequence[Repair], origin: PlanOrigin, roles: ColumnRoles) -> SavedPlan:
    """Prepare a plan for saving, without the repairs that would show masked values."""
    if roles.masked.isdisjoint(roles.searched):
        return SavedPlan(plan, origin)
    shown = [replace(r, reason=WITHHELD) for r in plan if roles.masked.isdisjoint(columns_of(r))]
    return SavedPlan(shown, origin, len(plan) - len(shown))


class Replay:
    """A saved plan, validated against the spec and mapped to the input's column names."""

    def __init__(self, plan: SavedPlan, roles: ColumnRoles, names: Sequence[str]) -> None:
        self._plan, self._key = plan, set(roles.key)
        self._names: dict[str, str] = {}
        for repair in plan.repairs:
            for name in columns_of(repair):
                self._find(name, names, repair.column)
        for column, position in plan.positions.items():
            if self._find(column, names, column) not in roles.editable:
                raise SpecError(
                    f"The plan changes '{column}', but the spec protects it, or no quality term "
                    "names it. Remove these repairs, or change the spec.",
                    position,
                )
        self.columns = list(dict.fromkeys(self._names.values()))
        is_renamed = any(name != own for name, own in self._names.items())
        self._repairs = list(map(self._renamed, plan.repairs)) if is_renamed else plan.repairs
        self.notes: list[str] = []
        if plan.withheld:
            lacking = plural(plan.withheld, "repair")
            self.notes.append(f"The plan lacks {lacking} that would have shown masked values.")

    def may_be_origin(self, rows: int) -> bool:
        """Whether the plan has row-specific repairs and this may be the input that they are for."""
        return rows == self._plan.origin.rows and any(map(self._is_tied, self._repairs))

    def repairs_for(self, rows: int, fingerprint: Callable[[], str]) -> Sequence[Repair]:
        if self.may_be_origin(rows) and fingerprint() == self._plan.origin.fingerprint:
            return self._repairs
        general = [repair for repair in self._repairs if not self._is_tied(repair)]
        if tied := len(self._repairs) - len(general):
            self.notes.append(f"Left out {plural(tied, 'repair')} tied to another input's rows.")
        return general

    def _is_tied(self, repair: Repair) -> bool:
        return repair.row is not None or bool(self._key and self._key <= repair.where.keys())

    def _find(self, name: str, names: Sequence[str], column: str) -> str:
        if name not in self._names:
            with at_position(self._plan.positions[column]):
                self._names[name] = find_column(name, names)
        return self._names[name]

    def _renamed(self, repair: Repair) -> Repair:
        own = self._names
        return replace(
            repair,
            column=own[repair.column],
            where={own[name]: cell for name, cell in repair.where.items()},
            bound=repair.bound and replace(repair.bound, column=own[repair.bound.column]),
        )
