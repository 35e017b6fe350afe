"""The ground truth that the user supplies: verified rows, preferred sources, protected columns."""

import numpy as np

from dqcli.commands.clean.array_ops import Floats, Ints, ints, to_mask
from dqcli.commands.clean.error_model.source_trust import FULL_TRUST, learn_trust
from dqcli.commands.clean.grouping import equijoin, row_hash
from dqcli.commands.clean.repairs import Repair, apply_plan
from dqcli.commands.clean.scoring.quality_function import QualityFunction
from dqcli.commands.clean.scoring.smooth_term import SmoothTerm
from dqcli.commands.clean.search.problem import RepairProblem
from dqcli.commands.clean.table import TextTable
from dqcli.model.tables import match_columns


class GroundTruth:
    """Applies verified rows. `is_fixed` maps each editable column to its frozen rows."""

    def __init__(self, problem: RepairProblem, quality: QualityFunction) -> None:
        self.problem, self.table = problem, problem.table
        self.notes: list[str] = []
        self.is_fixed = {name: np.zeros(len(self.table), bool) for name in self._editable(quality)}
        self.repairs: list[Repair] = []
        self.is_verified = np.zeros(len(self.table), dtype=bool)
        if problem.examples is not None:
            self._verify(problem.examples)
        self.verified = apply_plan(self.table, self.repairs)[0]

    def trust(self, quality: QualityFunction) -> dict[str, Floats]:
        """Return each row's vote weight by column, or nothing if all rows weigh the same."""
        if self.problem.trust is None and not self.is_verified.any():
            return {}
        if self.problem.trust is None:
            weight = np.where(self.is_verified, FULL_TRUST, 1.0)
            return {term.name: weight for term in quality.dependencies}
        reporter = self.table[self.problem.trust.column]
        preferred = {name: reporter.vocabulary.find(name) for name in self.problem.trust.prefer}
        for name in (name for name, code in preferred.items() if code < 0):
            self.notes.append(f"No row has the preferred {reporter.name} '{name}'.")
        certain = self.is_verified | np.isin(reporter.codes, [*preferred.values()])
        return learn_trust(quality, quality.on(self.verified), reporter.codes, certain)

    def _editable(self, quality: QualityFunction) -> list[str]:
        names = self.table.names
        kept = [*self.problem.key, *self.problem.protect]
        protected = {name for pattern in kept for name in match_columns(pattern, names)}
        named = set()
        for term in quality.terms:
            named.update([term.column.name] if isinstance(term, SmoothTerm) else term.columns)
        return [name for name in names if name in named - protected]

    def _verify(self, examples: TextTable) -> None:
        """Turn the examples into repairs, and freeze their cells."""
        example, rows = self._matched(examples)
        if missed := len(examples) - len(set(example.tolist())):
            self.notes.append(f"{missed} of the examples match no row by their key.")
        self.is_verified = to_mask(rows, len(self.table))
        for name in (name for name in self.is_fixed if name in examples.names):
            self.is_fixed[name][rows] = True
            olds, news = self.table[name].cells(rows), examples[name].cells(example)
            self.repairs += [
                Repair(name, old, new, row=row, operator="examples", reason="a verified row")
                for row, old, new in zip(rows.tolist(), olds, news, strict=True)
                if old != new
            ]

    def _matched(self, examples: TextTable) -> tuple[Ints, Ints]:
        """Return the (example, row) pairs that have the same key."""
        key = [self.table[name] for name in self.problem.key]
        wanted = [ints([*map(own.vocabulary.find, examples[own.name].cells())]) for own in key]
        return equijoin(row_hash(wanted), row_hash([own.codes for own in key]))
