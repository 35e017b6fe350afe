"""Applies one data set's steps in order."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from dqcli.commands.prepare.config.datasets import Dataset
from dqcli.commands.prepare.fitted_params import FittedParams, Param
from dqcli.commands.prepare.mask_propagation import MaskedColumns
from dqcli.commands.prepare.options import PrepareOptions
from dqcli.commands.prepare.query import transfer
from dqcli.commands.prepare.query.cte import Cte
from dqcli.commands.prepare.query.cte_builder import CteBuilder
from dqcli.commands.prepare.sources import PrepareSources
from dqcli.commands.prepare.step_base import Input, StepCheckFailed
from dqcli.execution.jobs import UNKNOWN_COLUMN
from dqcli.masking.policy import MaskingPolicy
from dqcli.model.errors import MeasureError, TableBusy, suggestion
from dqcli.model.prepare_report import DatasetOutcome, Join
from dqcli.model.tables import Table
from dqcli.sql.columns import ColumnType


class StepRunner:
    """Runs the steps, and is their `StepContext`. They run in the first database that is read."""

    def __init__(
        self,
        dataset: Dataset,
        sources: PrepareSources,
        options: PrepareOptions,
        params: FittedParams,
        outcome: DatasetOutcome,
        policy: MaskingPolicy,
    ) -> None:
        self.now, self.is_dry_run, self.params = options.now, options.dry_run, params
        self._dataset, self._sources, self._outcome = dataset, sources, outcome
        outcome.joins, outcome.notes = [], []  # An earlier attempt may have left some.
        self._policy, self._masked = policy, MaskedColumns(dataset, policy)

    def rows(self) -> Cte:
        dataset = self._dataset
        with self._locating_errors(f"{dataset.position}: '{dataset.name}'"):
            self._ctes = self._choose_engine()
            rows = self.rows_of(dataset.start)
        for number, (step, position) in enumerate(dataset.steps, 1):
            self._number, self._step = number, step
            where = f"{position}: step {number} ({step.name}) of '{dataset.name}'"
            with self._locating_errors(where, rows.names), self._ctes.labelled(step.name):
                rows = step.apply(rows, self)
            self._masked.follow(step, rows.names)
        self._masked.finish(rows.names)
        return rows

    def rows_of(self, table: Input) -> Cte:
        origin, sources = self._dataset.origins[table], self._sources
        rows = sources.rows_of(origin) if isinstance(origin, Table) else sources.built[origin]
        self._masked.read(origin, rows.names)
        return sources.transferred(rows, self._ctes)

    def fit(
        self, columns: Sequence[str], fit: Callable[[], list[Param]], method: str = ""
    ) -> list[Param]:
        self._policy.has_values_in_sql |= self._masked.includes(columns)
        suffix = f" {method}" if method else ""
        return self.params.fit_or_load([f"{self._step.name} {c}{suffix}" for c in columns], fit)

    def table(self, types: Mapping[str, ColumnType], rows: Sequence[Sequence[Any]]) -> Cte:
        self._policy.has_values_in_sql |= self._masked.includes()
        return transfer.from_values(self._ctes, types, rows)

    def note(self, text: str) -> None:
        if (note := f"{self._step.name}: {text}") not in self._outcome.notes:
            self._outcome.notes.append(note)

    def note_join(self, rows: int, keys: int, unused: int) -> None:
        other = self._dataset.origins[self._step.inputs()[0]]
        self._outcome.joins.append(Join(self._number, str(other), rows, keys, unused))

    def _choose_engine(self) -> CteBuilder:
        sources = self._sources
        engines = [
            sources.ctes(origin.source) if isinstance(origin, Table) else sources.built[origin].ctes
            for origin in self._dataset.inputs()
        ]
        return next((ctes for ctes in engines if not ctes.session.is_local), engines[0])

    @contextmanager
    def _locating_errors(self, where: str, columns: Sequence[str] = ()) -> Iterator[None]:
        try:
            yield
        except TableBusy:
            raise  # The data set is built again.
        except MeasureError as error:
            said = str(error)
            if unknown := UNKNOWN_COLUMN.search(said):
                column = unknown[unknown.lastindex or 0]
                said = f"There is no column '{column}'.{suggestion(column, columns)}"
            kind = StepCheckFailed if isinstance(error, StepCheckFailed) else MeasureError
            raise kind(f"{where}: {said}", redacted=f"{where}: {error.redacted}") from None
