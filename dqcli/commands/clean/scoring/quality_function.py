"""The quality function that the search minimizes: the weighted sum of all terms."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

from dqcli.aggregates.tallies import Orphans
from dqcli.commands.clean.array_ops import Floats
from dqcli.commands.clean.scoring.cell_term import CellTerm
from dqcli.commands.clean.scoring.custom_terms import RuleTerm, WholeTableTerm
from dqcli.commands.clean.scoring.dependency_set import DependencySet
from dqcli.commands.clean.scoring.dependency_term import DependencyTerm
from dqcli.commands.clean.scoring.key_terms import (
    CompositeReferenceTerm,
    SingletonsTerm,
    UniqueTerm,
)
from dqcli.commands.clean.scoring.smooth_term import SmoothTerm
from dqcli.commands.clean.scoring.term import QualityTerm
from dqcli.commands.clean.scoring.term_specs import Criterion, Python, Singletons, Smooth
from dqcli.commands.clean.scoring.validity import Validity
from dqcli.commands.clean.scoring.value_checks import violation_tallies
from dqcli.commands.clean.table import TextTable
from dqcli.methods.dependency import Dependency
from dqcli.methods.reference import Reference
from dqcli.methods.sql import Query
from dqcli.methods.unique import Unique

_TERMS: dict[type, type[QualityTerm]] = {
    Unique: UniqueTerm,
    Singletons: SingletonsTerm,
    Query: WholeTableTerm,
    Python: WholeTableTerm,
}


class QualityFunction:
    """All the terms, evaluated on one version of a table.

    `trust` has vote weights by column. Terms at the `ignored` indices are only reported.
    """

    def __init__(
        self,
        table: TextTable,
        criteria: Sequence[Criterion],
        trust: Mapping[str, Floats] | None = None,
        ignored: Collection[int] = (),
        earlier: Sequence[QualityTerm | None] = (),
    ) -> None:
        self.table, self.criteria = table, criteria
        self.trust, self.ignored = trust or {}, ignored
        known = {index: term for index, term in enumerate(earlier) if term}
        terms = {index: term for index, term in known.items() if self._is_current(term)}
        for index, criterion in enumerate(criteria):
            if index not in terms and not isinstance(criterion.method, Dependency):
                terms[index] = self._term(criterion, known.get(index))
        cells = [term for _, term in sorted(terms.items()) if isinstance(term, CellTerm)]
        self.validity = {column.name: Validity(column, cells) for column in table}
        for index, criterion in enumerate(criteria):
            if index not in terms:
                weights = self.trust.get(criterion.method.columns_in(table.names)[-1])
                terms[index] = DependencyTerm(criterion, table, self.validity, weights)
        self.terms = [terms[index] for index in range(len(criteria))]

    def on(self, table: TextTable) -> "QualityFunction":
        """Evaluate on a changed table, reusing the terms whose columns are unchanged."""
        return QualityFunction(table, self.criteria, self.trust, self.ignored, self.terms)

    @cached_property
    def enforced(self) -> list[QualityTerm]:
        terms = (term for index, term in enumerate(self.terms) if index not in self.ignored)
        return [term for term in terms if term.weight and not term.always_holds]

    @cached_property
    def dependencies(self) -> list[DependencyTerm]:
        return [term for term in self.enforced if isinstance(term, DependencyTerm)]

    def dependencies_of(self, column: str) -> list[DependencyTerm]:
        return [term for term in self.dependencies if term.name == column]

    @cached_property
    def fd_sets(self) -> dict[tuple[str, ...], DependencySet]:
        by_key: dict[tuple[str, ...], dict[str, DependencyTerm]] = defaultdict(dict)
        for term in self.dependencies:
            by_key[term.key][term.name] = term
        return {key: DependencySet([*terms.values()]) for key, terms in by_key.items()}

    def keyed_by(self, column: str) -> list[DependencySet]:
        return [fd_set for key, fd_set in self.fd_sets.items() if column in key]

    def is_in_dependency(self, column: str) -> bool:
        return bool(self.dependencies_of(column) or self.keyed_by(column))

    def is_only_a_key(self, column: str) -> bool:
        """Whether the column determines others, and no column determines it."""
        return bool(self.keyed_by(column)) and not self.dependencies_of(column)

    def counts_singletons(self, column: str) -> bool:
        return any(isinstance(t, SingletonsTerm) and column in t.columns for t in self.enforced)

    def checks_spelling(self, column: str) -> bool:
        """Whether a term depends on the column's spelling, as `complete` and `unique` do not."""
        has_tests = bool(self.validity[column].tests)
        return has_tests or self.is_in_dependency(column) or self.counts_singletons(column)

    def cost(self) -> float:
        return sum(term.weight * term.cost() for term in self.enforced)

    def _is_current(self, term: QualityTerm) -> bool:
        return all(term.table[name] is self.table[name] for name in term.columns)

    def _term(self, criterion: Criterion, earlier: QualityTerm | None) -> QualityTerm:
        method = criterion.method
        if isinstance(method, Smooth):
            return SmoothTerm(criterion, self.table, earlier)
        if isinstance(method, Reference) and len(method.named_columns()) > 1:
            return CompositeReferenceTerm(criterion, self.table)
        if type(method) in _TERMS:
            return _TERMS[type(method)](criterion, self.table)
        tallies = violation_tallies(criterion, self.table)
        is_of_cells = len(method.named_columns()) == 1 and not method.user_sql()
        is_of_cells &= all(tally.has_array_form or isinstance(tally, Orphans) for tally in tallies)
        return (CellTerm if is_of_cells else RuleTerm)(criterion, self.table)
