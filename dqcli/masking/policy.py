"""The masking policy: what may be shown of a table, a result or an error.

Every result passes through `redacted`, both when it is measured and when it is read from the store.
Rows, drafts and plans ask `hidden` which of their columns to leave out.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

from msgspec.structs import replace

from dqcli.masking.masks import ALL_COLUMNS, Mask, TableAddress, is_in_glob
from dqcli.masking.sql_names import OWN_TABLE, names_in, selects_all_columns, tables_in
from dqcli.methods.registry import reveals_values
from dqcli.model.drift import DISTANCES
from dqcli.model.result_lineage import Origin
from dqcli.model.results import MASK, Finding, Result
from dqcli.model.states import Columns, Count
from dqcli.model.tables import Table, fold_name

WITHHELD = "The message is withheld, as it may hold masked values."

_EVERYTHING = Mask(Table("*"), ALL_COLUMNS)
_WHAT_CHANGED = re.compile(r" (dropped|added|from \w+ to \w+)$")


class MaskingPolicy:
    """All the masks that a command knows of. More are added as its tables are inspected."""

    def __init__(self, masks: Iterable[Mask] = ()) -> None:
        self.masks = list(dict.fromkeys(masks))
        # Whether SQL has been built from hidden values, as a step that learns from them does.
        self.has_values_in_sql = False
        # Why more is hidden than the masks name.
        self.notes: list[str] = []
        # The columns that masked tables had when an earlier run inspected them.
        self.last_seen: list[Mask] = []
        # The error of each store whose masks could not be read. Nothing is recorded there.
        self.unreadable_stores: dict[str, str] = {}
        self.address = cache(TableAddress.of)
        self._on = cache(self._find)
        self._hidden = cache(self._find_hidden)
        self._named_in = cache(self._find_named)
        # The `***N` that stands for each hidden column name, and the N of each hidden segment.
        self._aliases: dict[TableAddress, dict[str, str]] = defaultdict(dict)
        self._ranks: dict[Any, dict[Any, int]] = defaultdict(dict)

    def __bool__(self) -> bool:
        return bool(self.masks)

    def add(self, *masks: Mask) -> None:
        self.masks = list(dict.fromkeys([*self.masks, *masks]))
        for cached in (self._on, self._hidden, self._named_in):
            cached.cache_clear()

    def add_copy(self, table: Table, masks: Iterable[Mask]) -> None:
        """Put these masks on a table that `dq` writes from theirs, for the store to remember."""
        if table.source or table.folder:
            own = (m for m in masks if m.id and (m.columns or m.sql or m.known is not None))
            self.add(*(replace(mask.moved_to(table), is_on_copy=True) for mask in own))

    def hide_everything(self) -> None:
        self.add(_EVERYTHING)

    @property
    def hides_everything(self) -> bool:
        return _EVERYTHING in self.masks

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def on(self, table: Table) -> list[Mask]:
        """Return the masks that apply to a table."""
        return self._on(table) if self.masks else []

    def require(
        self, mask: Mask, table: Table, names: Sequence[str], in_all: Sequence[str]
    ) -> None:
        """Hide the whole table if the mask misses its column, which may have another name.

        `in_all` are those of the table's column names that each of its files has.
        """
        subject = f"A mask on '{', '.join(mask.columns)}'" if mask.columns else "A mask on SQL"
        earlier = (m for m in self.last_seen if m.id == mask.id and self._applies(m, table))
        known = next((m.known for m in earlier if m.known), tuple(names))
        present = set(map(fold_name, names))
        lost = set(map(fold_name, mask.among(known))) - present
        added = present - set(map(fold_name, known))
        if mask.columns == ALL_COLUMNS and len(lost) < len(known):
            lost = set()  # It hides any new column anyway, and the header is still there.
        if not mask.fits(in_all):
            known = ()
            self.hide_names(table, names)
            self.note(
                f"{subject} matches no column of {table}, so all its values and column names are "
                "hidden. Correct the mask, or the table's header."
            )
        elif lost and added:
            self.note(
                f"{subject} has lost the column '{min(lost)}' of {table}, so the columns that "
                "have come since are hidden. Edit the mask to name those that it should hide."
            )
        else:
            known = tuple(names)
        self.add(mask.derived(table, known=known))

    def hidden(self, table: Table, names: Sequence[str]) -> frozenset[str]:
        """Return those of a table's columns whose values are hidden."""
        return self._hidden(table, tuple(names)) if self.on(table) else frozenset()

    def hidden_by_name(self, table: Table, names: Sequence[str]) -> frozenset[str]:
        """Like `hidden`, but without the columns that are hidden because a mask matched none."""
        return _hidden_by((mask for mask in self.on(table) if mask.known is None), names)

    def shown_names(self, table: Table, names: Sequence[str]) -> list[str]:
        """Return a table's column names, with `***N` for each that may be a value."""
        if not self.masks:
            return list(names)
        unknown = _hidden_by((mask for mask in self.on(table) if mask.known is not None), names)
        self.hide_names(table, [name for name in names if name in unknown])
        aliases = self._aliases[self.address(table)]
        return [aliases.get(name, name) for name in names]

    def hide_names(self, table: Table, names: Iterable[str]) -> None:
        """Give each of these column names an alias."""
        for name in (name for name in names if not name.startswith(MASK)):
            aliases = self._aliases[self.address(table)]
            aliases.setdefault(name, f"{MASK}{len(aliases) + 1}")

    def hides_names_of(self, table: Table) -> bool:
        """Whether all of a table's column names are hidden."""
        return any(mask.known == () for mask in self.on(table))

    @property
    def hides_names(self) -> bool:
        """Whether the name of some column is hidden, so that SQL cannot be shown."""
        return any(self._aliases.values())

    def touches(self, origin: Origin) -> bool:
        """Whether a test may read a table that has a mask."""
        if not self.masks:
            return False
        self._hide_if_outdated(origin)
        tables = filter(None, (origin.table, origin.parent))
        texts = filter(None, (origin.sql, origin.condition))
        return any(map(self.on, tables)) or any(map(self._named_in, texts))

    def reads_hidden(self, origin: Origin) -> bool:
        """Whether a test's metrics may come from a hidden column."""
        own, sql = self.on(origin.table), origin.sql
        if sql is None or origin.columns == ALL_COLUMNS:
            return bool(own)
        has_alias = any(column.startswith(MASK) for column in origin.columns)
        if has_alias or self.hidden(origin.table, origin.columns):
            return True
        return bool(sql) and any(
            # Other words in the SQL cannot be told from columns that the table no longer has.
            not mask.known and (selects_all_columns(sql) or mask.among(names_in(sql)))
            for mask in (*own, *self._named_in(sql))
        )

    def without_names(
        self, text: str, typed: Iterable[str] = (), about: Origin | None = None
    ) -> str:
        """Replace the hidden column names in a message by their aliases, but for `typed` ones.

        In a message `about` one test, only the names of the tables that it reads are replaced.
        """
        kept = set(map(fold_name, typed))
        aliases = {
            name: alias
            for address, own in self._aliases.items()
            if about is None or self._may_read(about, address)
            for name, alias in own.items()
        }
        names = sorted((n for n in aliases if n in text and fold_name(n) not in kept), key=len)
        if not names:
            return text
        pattern = rf"(?<![\w*])(?:{'|'.join(map(re.escape, reversed(names)))})(?!\w)"
        return re.sub(pattern, lambda found: aliases[found[0]], text)

    def redacted(self, result: Result) -> Result:
        """Return the result without hidden values. Its status and its counts stay."""
        origin = result.origin
        if origin is None or not self.touches(origin):
            return result
        result = self._without_column_names(result, origin.table)
        result = self._without_segment(result, origin.table)
        # An error beside metrics is about the history, and quotes no data.
        if result.error and not result.metrics:
            result = replace(result, error=result.redacted_error or WITHHELD)
        return _without_values(result) if self.reads_hidden(origin) else result

    def _may_read(self, origin: Origin, address: TableAddress) -> bool:
        tables = filter(None, (origin.table, origin.parent, *origin.inputs))
        named = tables_in(f"{origin.sql or ''} {origin.condition}")
        return any(map(address.overlaps, map(self.address, tables))) or address.is_among(named)

    def _hide_if_outdated(self, origin: Origin) -> None:
        """Hide a data set that has not been built since one of its inputs got a mask."""
        traced = {mask.id for mask in self.on(origin.table)}
        for mask in [m for table in origin.inputs for m in self.on(table) if m.id not in traced]:
            self.add(mask.derived(origin.table, known=()))

    def _without_column_names(self, result: Result, table: Table) -> Result:
        """Hide the column names in a schema test's result: without a header they are values."""
        if result.method != "schema":
            return result
        states = dict(result.states)
        for role, state in states.items():
            if isinstance(state, Columns):
                names = [name for name, _ in state.pairs]
                # With a masked column among them they are a header, if an earlier one.
                if self.hides_names or not self.hidden_by_name(table, names):
                    pairs = zip(self.shown_names(table, names), state.pairs, strict=True)
                    states[role] = Columns([[name, type] for name, (_, type) in pairs])

        def shown(change: str) -> str:
            name = _WHAT_CHANGED.sub("", change)
            return self.shown_names(table, [name])[0] + change[len(name) :]

        findings = [
            f if f.metric == "missing" else replace(f, columns=list(map(shown, f.columns)))
            for f in result.findings
        ]
        return replace(result, states=states, findings=findings)

    def _without_segment(self, result: Result, table: Table) -> Result:
        """Label each hidden value of a segment by its rank in the run."""
        hidden = self.hidden(table, list(result.segment or ()))
        if not hidden or not result.segment:
            return result
        segment = dict(result.segment)
        for column in hidden:
            value = segment[column]
            ranks = self._ranks[result.run_id, result.suite, result.id, result.tag, column]
            is_label = "segment" in result.masked and re.fullmatch(r"\*{3}\d+", str(value))
            if value is not None and not is_label:
                segment[column] = f"{MASK}{ranks.setdefault(value, len(ranks) + 1)}"
        return replace(result, segment=segment, masked=_union(["segment"], result.masked))

    def _find(self, table: Table) -> list[Mask]:
        return [mask for mask in self.masks if self._applies(mask, table)]

    def _applies(self, mask: Mask, table: Table) -> bool:
        own, address = self.address(mask.table), self.address(table)
        if mask.known is None:
            return own.overlaps(address)
        if is_in_glob(table, mask.table):
            return True
        # Another table of the same name has other columns.
        if address == TableAddress(address.name):
            return own.name == address.name
        is_same_source = not mask.known or mask.table.source == table.source
        return own == address and mask.table.file.sheet == table.file.sheet and is_same_source

    def _find_hidden(self, table: Table, names: tuple[str, ...]) -> frozenset[str]:
        return _hidden_by(self.on(table), names)

    def _find_named(self, sql: str) -> list[Mask]:
        names = tables_in(sql.removeprefix(OWN_TABLE))
        return [mask for mask in self.masks if self.address(mask.table).is_among(names)]


def _hidden_by(masks: Iterable[Mask], names: Sequence[str]) -> frozenset[str]:
    return frozenset(name for mask in masks for name in mask.among(names))


def _without_values(result: Result) -> Result:
    """Remove the metrics and states that may equal a value. Their verdicts stay."""
    hidden = [name for name in result.metrics if _reveals(result.method, name)]
    return replace(
        result,
        masked=_union(result.masked, hidden),
        metrics={name: None if name in hidden else v for name, v in result.metrics.items()},
        findings=[_finding_without_values(f, result, hidden) for f in result.findings],
        bounds={
            name: tuple(bound for bound in own if not (name in hidden and bound.basis))
            for name, own in result.bounds.items()
        },
        accepted={name: usual for name, usual in result.accepted.items() if name not in hidden},
        states={
            role: state
            for role, state in result.states.items()
            if isinstance(state, Count) or role == "lengths" or result.method == "schema"
        },
    )


def _finding_without_values(finding: Finding, result: Result, hidden: list[str]) -> Finding:
    if finding.metric in DISTANCES and result.method != "schema":
        return replace(finding, columns=[])  # They are the values that moved most.
    if finding.metric not in hidden:
        return finding
    # A bound that was learned from the history is made of earlier values.
    learned = [bound.basis for bound in result.bounds.get(finding.metric, ()) if bound.basis]
    is_learned = any(basis in finding.expected for basis in learned)
    return replace(
        finding,
        value=None if finding.value is None else MASK,
        expected="a value like its earlier ones" if is_learned else finding.expected,
    )


def _reveals(method: str, metric: str) -> bool:
    return metric not in DISTANCES and reveals_values(method, metric)


def _union(first: list[str], second: list[str]) -> list[str]:
    return list(dict.fromkeys([*first, *second]))
