"""Selects the repairs of a saved plan that apply to a given input."""

from msgspec.structs import replace

from dqcli.commands.clean.data.input import InputTable
from dqcli.commands.clean.job.column_roles import ColumnRoles, at_position
from dqcli.commands.clean.repairs import Plan, Repair
from dqcli.commands.clean.spec.plan_file import SavedPlan
from dqcli.model.display import plural
from dqcli.model.errors import SpecError
from dqcli.model.tables import find_column


class Replay:
    """A saved plan, validated against the spec and mapped to the input's column names."""

    def __init__(self, plan: SavedPlan, roles: ColumnRoles) -> None:
        self._plan, self._roles, self._key = plan, roles, set(roles.key)
        self._names: dict[str, str] = {}
        for repair in plan.repairs:
            for name in repair.columns():
                self._find(name, repair.column)
        for column, position in plan.positions.items():
            if self._find(column, column) not in roles.editable:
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

    def repairs_for(self, input: InputTable) -> Plan:
        """Return all the repairs for the input they were found on, and else the general ones."""
        origin, columns = self._plan.origin, self._roles.fingerprinted
        if self.may_be_origin(input.count) and input.fingerprint(columns) == origin.fingerprint:
            return self._repairs
        general = [repair for repair in self._repairs if not self._is_tied(repair)]
        if tied := len(self._repairs) - len(general):
            self.notes.append(f"Left out {plural(tied, 'repair')} tied to another input's rows.")
        return general

    def _is_tied(self, repair: Repair) -> bool:
        """Whether a repair is for one row, by its number or its whole key."""
        return repair.row is not None or bool(self._key and self._key <= repair.where.keys())

    def _find(self, name: str, column: str) -> str:
        """Return the input's name for a column that the repairs of `column` name."""
        if name not in self._names:
            with at_position(self._plan.positions[column]):
                self._names[name] = find_column(name, self._roles.names)
        return self._names[name]

    def _renamed(self, repair: Repair) -> Repair:
        own = self._names
        return replace(
            repair,
            column=own[repair.column],
            where={own[name]: cell for name, cell in repair.where.items()},
            bound=repair.bound and replace(repair.bound, column=own[repair.bound.column]),
        )
