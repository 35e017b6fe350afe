"""What the user vouches for: verified rows, preferred reporters and protected columns."""

import numpy as np

from dqcli.clean.arrays import Floats, Ints, hashed, ints, marked, matches
from dqcli.clean.evidence.trust import CERTAIN, learn_trust
from dqcli.clean.quality.function import Quality
from dqcli.clean.quality.series import SmoothTerm
from dqcli.clean.repairs import Repair, apply_plan
from dqcli.clean.search.task import Task
from dqcli.model.errors import SpecError
from dqcli.model.tables import match_columns


class Givens:
    """`is_fixed` holds each column that may change, and in it the rows that may not."""

    def __init__(self, task: Task, quality: Quality) -> None:
        self.task, self.table = task, task.table
        self.notes: list[str] = []
        self.is_fixed = {name: np.zeros(len(self.table), bool) for name in self._editable(quality)}
        self.repairs: list[Repair] = []
        self.is_verified = np.zeros(len(self.table), dtype=bool)
        if task.examples is not None:
            self._verify()
        self.verified = apply_plan(self.table, self.repairs)[0]

    def trust(self, quality: Quality) -> dict[str, Floats]:
        """Each row's weight in a vote. Without reporters, only verified rows weigh more."""
        if self.task.trust is None and not self.is_verified.any():
            return {}
        if self.task.trust is None:
            weight = np.where(self.is_verified, CERTAIN, 1.0)
            return {term.name: weight for term in quality.dependencies}
        reporter = self.table[self.task.trust.column]
        preferred = {name: reporter.vocabulary.find(name) for name in self.task.trust.prefer}
        for name in (name for name, code in preferred.items() if code < 0):
            self.notes.append(f"No row has the preferred {reporter.name} '{name}'.")
        certain = self.is_verified | np.isin(reporter.codes, [*preferred.values()])
        return learn_trust(quality, quality.on(self.verified), reporter.codes, certain)

    def _editable(self, quality: Quality) -> list[str]:
        names = self.table.names
        kept = [*self.task.key, *self.task.protect]
        protected = {name for pattern in kept for name in match_columns(pattern, names)}
        named = set()
        for term in quality.terms:
            named.update([term.column.name] if isinstance(term, SmoothTerm) else term.columns)
        return [name for name in names if name in named - protected]

    def _verify(self) -> None:
        examples = self.task.examples
        assert examples is not None
        example, rows = self._matched()
        if missed := len(examples) - len(set(example.tolist())):
            self.notes.append(f"{missed} of the examples match no row by their key.")
        self.is_verified = marked(rows, len(self.table))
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
        examples, key = self.task.examples, [self.table[name] for name in self.task.key]
        if not key or examples is None:
            raise SpecError("Examples are matched by key. Add 'key', with the identifying columns.")
        wanted = [ints([*map(own.vocabulary.find, examples[own.name].cells())]) for own in key]
        return matches(hashed(wanted), hashed([own.codes for own in key]))
