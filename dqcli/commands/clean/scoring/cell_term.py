"""The term for methods that judge each cell by itself, such as `text`, `range` and `code`."""

from functools import cached_property

from dqcli.aggregates.tallies import Nulls
from dqcli.commands.clean.array_ops import Flags, Floats
from dqcli.commands.clean.candidates import Candidates
from dqcli.commands.clean.grouping import group_sum
from dqcli.commands.clean.scoring.term import QualityTerm
from dqcli.commands.clean.scoring.term_specs import Criterion
from dqcli.commands.clean.scoring.value_checks import acceptance_test, violation_tallies
from dqcli.commands.clean.table import TextTable
from dqcli.methods.code import Code


class CellTerm(QualityTerm):
    """Judges each distinct text once. `accepts` is None if the method accepts any text."""

    def __init__(self, criterion: Criterion, table: TextTable) -> None:
        super().__init__(criterion, table)
        self.column, self.method = table[self.columns[0]], criterion.method
        tallies = violation_tallies(criterion, table)
        of_texts = [tally for tally in tallies if not isinstance(tally, Nulls)]
        self._accepts_null = len(of_texts) == len(tallies)
        self.accepts = None
        if of_texts:
            self.accepts = acceptance_test(of_texts, self.column, criterion.parent)

    @cached_property
    def listed(self) -> list[str] | None:
        """The allowed values, if the term lists them."""
        if (parent := self.criterion.parent) is not None:
            return [cell for cell in dict.fromkeys(next(iter(parent)).cells()) if cell is not None]
        values = self.method.values if isinstance(self.method, Code) else None
        return list(values) if values else None

    def broken(self) -> Flags:
        """Flag the codes that violate the term."""
        accepts, key = self.accepts, (self.method, id(self.criterion.parent))
        return ~self.column.vocabulary.derive(key, accepts or (lambda _: True), self._accepts_null)

    def count(self) -> float:
        return int(self.broken()[self.column.codes].sum())

    def change(self, candidates: Candidates) -> Floats:
        edits, broken = candidates.edits_in(self.column.name), self.broken().astype(float)
        old, new = self.column.codes[candidates.row[edits]], candidates.new[edits]
        return group_sum(candidates.owner[edits], broken[new] - broken[old], candidates.count)
