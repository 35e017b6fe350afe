"""What the user vouches for: verified rows, preferred reporters and protected columns."""

import numpy as np

from dqcli.clean.array_ops import Floats, Ints, equijoin, ints, row_hash, to_mask
from dqcli.clean.error_model.source_trust import FULL_TRUST, learn_trust
from dqcli.clean.repairs import Repair, apply_plan
from dqcli.clean.scoring.quality_function import QualityFunction
from dqcli.clean.scoring.smooth_term import SmoothTerm
from dqcli.clean.search.problem import RepairProblem
from dqcli.model.errors import SpecError
from dqcli.model.tables import match_columns


class GroundTruth:
    """`is_fixed` holds each column that may change, and in it the rows that may not."""

    def __init__(self, problem: RepairProblem, quality: QualityFunction) -> None:
        self.problem, self.table = problem, problem.table
        self.notes: list[str] = []
        self.is_fixed = {name: np.zeros(len(self.table), bool) for name in self._editable(quality)}
        self.repairs: list[Repair] = []
        self.is_verified = np.zeros(len(self.table), dtype=bool)
        if problem.examples is not None:
            self._verify()
        self.verified = apply_plan(self.table, self.repairs)[0]

    def trust(self, quality: QualityFunction) -> dict[str, Floats]:
        """Each row's weight in a vote. Without reporters, only verified rows weigh more."""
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

    def _verify(self) -> None:
        examples = self.problem.examples
        assert examples is not None
        example, rows = self._matched()
        if missed := len(examples) - len(set(example.tolist())):
            self.notes.append(f"{missed} of the examples match no row by their key.")
        self.is_verified = to_mask(rows, len(self.table))
        for name in (name for name in self.is_fixed if name in examples.names):
            self.is_fixed[name][rows] = True
            cells = zip(
                rows.tolist(),
                self.table[name].cells(rows),
                examples[name].cells(example),
                strict=True,
            )
            self.repairs += [
                Repair(name, old, new, row=row, operator="examples", reason="a verified row")
                for row, old, new in cells
                if old != new
            ]

    def _matched(self) -> tuple[Ints, Ints]:
        examples, key = self.problem.examples, [self.table[name] for name in self.problem.key]
        if not key or examples is None:
            raise SpecError("Examples are matched by key. Add 'key', with the identifying columns.")
        wanted = [ints([*map(own.vocabulary.find, examples[own.name].cells())]) for own in key]
        return equijoin(row_hash(wanted), row_hash([own.codes for own in key]))
