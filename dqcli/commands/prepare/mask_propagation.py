"""Follows masked columns through the steps of each data set."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from dqcli.commands.prepare.config.datasets import Dataset, Origin
from dqcli.commands.prepare.step_base import Step
from dqcli.masking.masks import ANY_SOURCE, Mask
from dqcli.masking.policy import MaskingPolicy
from dqcli.masking.sql_names import names_in, selects_all_columns, tables_in
from dqcli.model.tables import Table, fold_name, matches
from dqcli.sql.lexer import mentioned_columns

# The keys of steps that may map a new column's name to what it is made of.
_DEFINITIONS = ("columns", "key", "totals")
_NAMED_BY_VALUES = ("encode", "pivot")
_SUBQUERY_WORDS = frozenset(("select", "from", "table"))


class MaskedColumns:
    """The hidden columns of one data set as it is built, by the id of the mask that hides them."""

    def __init__(self, dataset: Dataset, policy: MaskingPolicy) -> None:
        self._dataset, self._policy, self._table = dataset, policy, Table(dataset.name)
        self._hidden: dict[str, set[str]] = defaultdict(set)
        self._names: set[str] = set()
        # Columns that are named after hidden values.
        self._unnamed: set[str] = set()

    def read(self, origin: Origin, names: Sequence[str]) -> None:
        """Add the columns of a table or data set that it reads."""
        table = origin if isinstance(origin, Table) else Table(origin)
        self._names.update(names)
        for mask in self._policy.on(table):
            self._hidden[mask.id] |= mask.among(names)
        shown = self._policy.shown_names(table, names)
        self._hide_names([name for name, alias in zip(names, shown, strict=True) if name != alias])

    def includes(self, names: Sequence[str] | None = None) -> bool:
        """Whether one of these columns is hidden, or any at all."""
        hidden = set[str]().union(*self._hidden.values())
        return bool(hidden) if names is None else _reads(names, hidden)

    def follow(self, step: Step, names: Sequence[str]) -> None:
        """Move on past a step, whose result has these columns."""
        new = [name for name in names if name not in self._names]
        keys = asdict(step)
        if step.name in _NAMED_BY_VALUES and not keys["values"] and self.includes(keys["column"]):
            self._hide_names([name for name in new if name not in keys.get("totals", ())])
        self._hide_names([name for name in new if any(old in name for old in self._unnamed)])
        for sql in subqueries(step):
            for mask in masks_read_by(sql, self._policy):
                # For this step, the SQL itself counts as the name of a hidden column.
                self._hidden[mask.id].add(sql)
        for id, hidden in self._hidden.items():
            self._hidden[id] = _hidden_after(step, hidden, new, names) if hidden else hidden
        self._names = set(names)

    def finish(self, names: Sequence[str]) -> None:
        """Mask the data set, for its tests and for the data sets that read it."""
        policy, output = self._policy, self._dataset.output
        for mask in policy.on(output.table) if output else ():
            self._hidden[mask.id] |= mask.among(names) if mask.known is None else set()
        required = [mask for mask in policy.masks if mask.is_required and mask.table == self._table]
        for mask in required:
            policy.require(mask, self._table, names, names)
        # Under this name the store keeps it, which hides the results of earlier runs too.
        table = Table(self._dataset.name, ANY_SOURCE)
        shown = policy.shown_names(self._table, names)
        known = tuple(name for name, alias in zip(names, shown, strict=True) if name == alias)
        for id, hidden in self._hidden.items():
            mask = Mask(
                table, tuple(name for name in known if name in hidden), id=id, is_derived=True
            )
            layout = mask.derived(table, known=known)
            policy.add(mask, layout)
            if output and hidden:
                policy.add_copy(output.table, [mask, layout] if self._unnamed else [mask])

    def _hide_names(self, names: list[str]) -> None:
        self._unnamed.update(names)
        self._policy.hide_names(self._table, names)


def subqueries(step: Step) -> list[str]:
    """List a step's SQL that may read other tables than its inputs."""
    return [text for text in _texts(step) if not _SUBQUERY_WORDS.isdisjoint(tables_in(text))]


def masks_read_by(sql: str, policy: MaskingPolicy) -> list[Mask]:
    """List the masks whose table and hidden columns some SQL names."""
    tables, names = tables_in(sql), names_in(sql)
    return [
        mask
        for mask in policy.masks
        if policy.address(mask.table).is_among(tables) and not mask.known
        if selects_all_columns(sql) or mask.among(names)
    ]


def _hidden_after(step: Step, hidden: set[str], new: list[str], names: Sequence[str]) -> set[str]:
    """Return the hidden columns of a step's result: those that it may compute from hidden ones."""
    keys, found, defined = asdict(step), set(hidden), set()
    if step.is_analysis:
        is_read = not keys["columns"] or _reads([keys["columns"], keys.get("target")], hidden)
        return {n for n in names if n in hidden or (is_read and not _reads(keys["by"], {n}))}
    for name, definition in _definitions(keys):
        defined.add(name)
        if _reads(definition, found):
            found.add(name)
    if step.inputs():  # A join only puts a prefix or a suffix on a name.
        found |= {name for name in new if any(old in name for old in hidden)}
    others = [value for key, value in keys.items() if key not in (*_DEFINITIONS, "by")]
    if step.name == "score" or (not step.inputs() and _reads(others, hidden)):
        found |= {*(name for name in new if name not in defined), keys.get("into") or ""}
    patterns = list(map(fold_name, found))
    return {name for name in names if any(matches(p, fold_name(name)) for p in patterns)}


def _definitions(keys: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Yield each column that a step's keys define, with what it is made of."""
    for value in map(keys.get, _DEFINITIONS):
        for entry in value if isinstance(value, tuple) else [value]:
            if isinstance(entry, dict):
                yield from entry.items()


def _reads(value: Any, columns: set[str]) -> bool:
    """Whether a step's key names one of the columns: plainly, by a pattern or in SQL."""
    return any(
        mentioned_columns(text, columns)
        or any(matches(fold_name(text), fold_name(name)) for name in columns)
        for text in _texts(value)
    )


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, Struct):
        yield from _texts(list(asdict(value).values()))
    elif isinstance(value, dict):
        yield from _texts(list(value.items()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)
