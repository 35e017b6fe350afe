"""Runs the operators on threads, with a time limit.

Built-in operators are collected in the round that starts them. Custom ones may be slow, so they run
in the background and are collected when the search is otherwise done. The order of collection never
depends on the clock, which keeps results reproducible.
"""

import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from dqcli.commands.clean.grouping import first_index
from dqcli.commands.clean.operators.base import Operator, Proposals, RoundState
from dqcli.commands.clean.operators.custom import CustomOperator
from dqcli.commands.clean.repairs import Repair, matching_rows
from dqcli.commands.clean.search.candidate_pool import OperatorOutput
from dqcli.commands.clean.table import TextTable
from dqcli.model.tables import match_columns

_MIN_CAPACITY = 100_000
_PROPOSALS_PER_ROW = 2
_CUSTOM_COST = -3.0
"""The cost of a custom operator's repair: negative, so any improvement in a term suffices."""

Work = Callable[[int, Any], Any]


class OperatorCall(NamedTuple):
    """One running call of the operator with this index in the list."""

    operator: int
    setting: Any
    future: Future[Any]
    deadline: float


class OperatorRunner:
    """Calls the operators each round, and drops with a note any that fails or times out."""

    def __init__(
        self, operators: Sequence[Operator], table: TextTable, timeout: float, deadline: float
    ) -> None:
        self.operators = dict(enumerate(operators))
        self.timeout, self.deadline = timeout, deadline
        self.capacity = max(_MIN_CAPACITY, _PROPOSALS_PER_ROW * len(table))
        """The most proposals that one batch may add to the pool."""
        self.notes: list[str] = []
        self.columns = [
            {name for each in operator.column for name in match_columns(each, table.names)}
            for operator in operators
        ]
        self._custom = {at: op for at, op in enumerate(operators) if isinstance(op, CustomOperator)}
        for operator in self._custom.values():
            operator.load()
        self._background: list[OperatorCall] = []
        self._cached: dict[tuple[int, str], tuple[object, list[Proposals]]] = {}
        self._custom_input = table
        self._custom_step = 0

    @property
    def last_round(self) -> int:
        """The first round in which every built-in operator is at its loosest setting."""
        built_in = (each for index, each in self.operators.items() if index not in self._custom)
        return max((each.first_round + len(each.sweep()) - 1 for each in built_in), default=0)

    @property
    def has_looser_settings(self) -> bool:
        """Whether some custom operator has not yet run at its loosest setting."""
        running = (each for index, each in self._custom.items() if index in self.operators)
        return any(self._custom_step < len(each.sweep()) for each in running)

    def built_in_outputs(self, state: RoundState, round: int) -> list[OperatorOutput]:
        steps = {
            index: round - operator.first_round
            for index, operator in self.operators.items()
            if index not in self._custom and round >= operator.first_round
        }
        # More threads than cores would only use more memory.
        calls = self._start(steps, partial(self._propose, state), max(os.cpu_count() or 1, 2))
        return self._collect(calls, lambda _, batches: batches)

    def start_custom(self, table: TextTable) -> None:
        if not self._background:
            self._custom_input = table
            steps = {index: self._custom_step for index in self._custom if index in self.operators}
            self._background = self._start(steps, partial(self._call_custom, table), len(steps))

    def custom_have_seen(self, table: TextTable) -> bool:
        return self._custom_input is table

    def custom_outputs(self, table: TextTable) -> list[OperatorOutput]:
        """Wait for the custom operators. Repairs that are out of date simply match no row."""
        calls, self._background = self._background, []
        self._custom_step += 1
        return self._collect(calls, lambda at, found: _batches(table, found, self.columns[at]))

    def _propose(self, state: RoundState, index: int, setting: Any) -> list[Proposals]:
        names = [name for name in state.editable if name in (self.columns[index] or state.editable)]
        return [batch for name in names for batch in self._on_column(index, setting, state, name)]

    def _on_column(self, index: int, setting: Any, state: RoundState, name: str) -> list[Proposals]:
        operator, column = self.operators[index], state.quality.table[name]
        seen, batches = self._cached.get((index, name), (None, []))
        if seen != (column, setting):
            proposed = operator.propose(state, column, setting)
            batches = [_truncated(batch, self.capacity) for batch in proposed if len(batch.rows)]
        if operator.is_local:
            self._cached[index, name] = (column, setting), batches
        return batches

    def _call_custom(self, table: TextTable, index: int, setting: Any) -> list[Repair]:
        names = [name for name in table.names if name in self.columns[index]]
        arguments = [{**setting, "column": name} for name in names] or [setting]
        repairs = (r for each in arguments for r in self._custom[index].repairs(table, each))
        return [*islice(repairs, self.capacity)]

    def _start(self, steps: dict[int, int], work: Work, threads: int) -> list[OperatorCall]:
        """Start the operators in `steps`, each at the given step of its parameter sweep."""
        deadline, calls = min(time.monotonic() + self.timeout, self.deadline), []
        for index, step in steps.items():
            sweep = self.operators[index].sweep() or [None]
            calls.append(OperatorCall(index, sweep[min(step, len(sweep) - 1)], Future(), deadline))
        waiting = iter(calls)
        for _ in calls[:threads]:
            # Daemon threads, so that a hung operator cannot keep the process alive.
            threading.Thread(target=_run_calls, args=(waiting, work), daemon=True).start()
        return calls

    def _collect(self, calls: list[OperatorCall], read: Work) -> list[OperatorOutput]:
        outputs = []
        for call in calls:
            label = self.operators[call.operator].label
            if wait([call.future], max(call.deadline - time.monotonic(), 0)).not_done:
                self._drop(call, f"The operator '{label}' did not finish in time")
                continue
            try:
                batches = read(call.operator, call.future.result())
            except (Exception, SystemExit) as error:
                self._drop(call, f"The operator '{label}' raised {type(error).__name__}: {error}")
            else:
                outputs += [OperatorOutput(label, repr(call.setting), batch) for batch in batches]
        return outputs

    def _drop(self, call: OperatorCall, problem: str) -> None:
        self.notes.append(f"{problem.rstrip('.')}. The search went on without it.")
        del self.operators[call.operator]


def _run_calls(calls: Iterator[OperatorCall], work: Work) -> None:
    for call in calls:
        try:
            call.future.set_result(work(call.operator, call.setting))
        except BaseException as error:
            call.future.set_exception(error)


def _truncated(batch: Proposals, count: int) -> Proposals:
    if len(batch.rows) <= count:
        return batch
    return replace(
        batch,
        rows=batch.rows[:count],
        values={name: cells[:count] for name, cells in batch.values.items()},
        cost=batch.cost[:count] if isinstance(batch.cost, Sequence) else batch.cost,
        together=None if batch.together is None else batch.together[:count],
    )


def _batches(table: TextTable, repairs: list[Repair], only: set[str]) -> list[Proposals]:
    """Group a custom operator's repairs into batches by the columns of their conditions."""
    which, rows = matching_rows(table, repairs)
    first = first_index(which, len(repairs))
    groups = defaultdict(list)
    for index in np.flatnonzero(first >= 0).tolist():
        repair = repairs[index]
        name = table[repair.column].name
        where = tuple(table[n].name for n in repair.where) if repair.row is None else None
        if not only or name in only:
            groups[name, where, repair.bound].append(index)
    batches = []
    for (name, where, bound), indices in groups.items():
        reasons = [repairs[index].reason or "proposed by this operator" for index in indices]
        values = {name: [repairs[index].new for index in indices]}
        own = rows[first[indices]]
        batches.append(Proposals(own, values, reasons.__getitem__, where, _CUSTOM_COST, bound))
    return batches
