"""The base of `Assertion`: an immutable list of checks, and the methods that run it."""

import re
import sys
import warnings
from collections.abc import Collection, Hashable, Iterable, Sequence
from copy import copy
from os import PathLike, fspath
from typing import Any, Self, cast, get_args

from msgspec.structs import replace

from dqcli.assertions.arguments import names_of, sql
from dqcli.assertions.judges import Judge, bound_of, plain_bound, with_hint
from dqcli.checks.check import Check
from dqcli.checks.default_expectations import with_implied
from dqcli.commands.run.frame_checks import run_checks
from dqcli.commands.run.options import RunOptions, parse_option
from dqcli.io.sources.frames.frame import Frame, frame_of, from_matrix, is_matrix
from dqcli.masking.masks import Mask
from dqcli.masking.policy import MaskingPolicy
from dqcli.methods.base import Method
from dqcli.methods.schema import Schema
from dqcli.model.errors import DataQualityError, DataQualityWarning
from dqcli.model.expectations import Bound, Level
from dqcli.model.loads import Load
from dqcli.model.results import DEFAULT_TAG
from dqcli.model.tables import Table, fold_name
from dqcli.model.values import parse_name
from dqcli.report.python_reports import PrintableRun
from dqcli.sql.lexer import mentioned_columns

FilePath = str | PathLike[str]
Label = Hashable
Labels = Hashable | Iterable[Hashable]
Hint = str | None
# An optional judge of the share of rows that comply, from 0 to 1. Without one, all must.
Share = Judge | None

_NUMBERED = re.compile(r" #\d+$")
_DATA = Table("data")
_HISTOGRAMS = ("frequencies", "histogram")


class Chain:
    """A list of checks. Subclasses have the constraints, which add to it through `_with`."""

    def __init__(
        self,
        level: Level = "error",
        name: str = "assertions",
        *,
        store: FilePath | None = None,
        mask: Iterable[Any] = (),
        allow_empty: bool = False,
    ) -> None:
        """Start an empty assertion. `level` says whether a broken constraint raises or warns.

        Results are recorded only in a `store`, as the suite `name`. The values of the columns in
        `mask` are kept out of them. With `allow_empty`, having no rows or only NULLs is no fault.
        """
        if str(level).lower() not in get_args(Level):
            raise ValueError(f"The level is 'error' or 'warning', not {level!r}.")
        self.level = cast(Level, level.lower())
        self.name = name
        self.store = store
        self._mask = names_of(mask)
        self._allow_empty = allow_empty
        self._checks: tuple[Check, ...] = ()
        # How many checks the last call added.
        self._newest = 0

    def where(self, condition: str) -> Self:
        """Apply the last constraint only to the rows that meet a SQL condition, if any do."""
        if not self._newest:
            raise ValueError("where() filters the constraint before it. Add one first.")
        earlier, newest = self._checks[: -self._newest], self._checks[-self._newest :]
        return self._with_checks(earlier, [_filtered(check, sql(condition)) for check in newest])

    def evaluate(
        self,
        data: Any,
        *,
        store: FilePath | None = None,
        tag: str = DEFAULT_TAG,
        batch: str | None = None,
    ) -> PrintableRun:
        """Measure the constraints on a table and return the report, without raising or warning."""
        if not self._checks:
            raise ValueError(
                "The assertion is empty. Each call returns a new one, so keep what it returns: "
                "assertion = assertion.is_complete('id')."
            )
        store = self.store if store is None else store
        frame = self.frame_of(data)
        tag = parse_option("tag", parse_name, tag) or DEFAULT_TAG
        options = RunOptions(
            tag=tag,
            batch=parse_option("batch", parse_name, batch),
            frames={_DATA.name: frame},
            store=None if store is None else fspath(store),
            records=store is not None,
        )
        checks = self._checks if tag == DEFAULT_TAG else [replace(c, tag=tag) for c in self._checks]
        report = run_checks(checks, self._policy_on(frame), options)
        for result in report.results:
            result.bounds = {
                name: tuple(map(plain_bound, own)) for name, own in result.bounds.items()
            }
        return PrintableRun.of(report)

    def check(
        self,
        data: Any,
        *,
        store: FilePath | None = None,
        tag: str = DEFAULT_TAG,
        batch: str | None = None,
    ) -> PrintableRun:
        """Like `evaluate`, but raise DataQualityError or issue DataQualityWarning on a failure.

        A constraint's level decides which, both when it is broken and when it cannot be measured.
        """
        report = self.evaluate(data, store=store, tag=tag, batch=batch)
        if not report.status.is_bad:
            return report
        message = "\n".join([*report.failure_lines(), *report.problems])
        levels = {check.id: check.alert for check in self._checks}
        broken = {levels[result.id] for result in report.results if result.status.is_bad}
        if "error" in broken or (report.problems and "error" in levels.values()):
            raise DataQualityError(message, report)
        warnings.warn(DataQualityWarning(message, report), stacklevel=_callers_depth())
        return report

    def only_on(self, columns: Collection[str]) -> Self:
        """Return an assertion with only the constraints that read any of these columns."""
        return self._with_checks([check for check in self._checks if _reads(check, columns)])

    def without(self, columns: Collection[str]) -> Self:
        """Return an assertion with only the constraints that read none of these columns."""
        return self._with_checks([check for check in self._checks if not _reads(check, columns)])

    def __add__(self, other: Self) -> Self:
        """Join two assertions under this one's name. Each constraint keeps its level."""
        if not isinstance(other, Chain):
            return NotImplemented
        both = self._with_checks(self._checks, other._checks)
        both._mask, both._newest = self._mask + other._mask, other._newest
        both.store = other.store if self.store is None else self.store
        return both

    def __len__(self) -> int:
        return len(self._checks)

    def __repr__(self) -> str:
        ids = ", ".join(check.id for check in self._checks)
        return f"<Assertion at level {self.level}: {ids or 'empty'}>"

    def __deepcopy__(self, memo: Any) -> Self:
        return self

    def _with(
        self, name: str, method: Method, metric: str, judge: Share, hint: Hint, *details: Any
    ) -> Self:
        """Add a constraint. Without a metric, only the method's implied expectations apply."""
        stated: dict[str, tuple[Bound, ...]] = {}
        if metric:
            stated[metric] = (bound_of(judge, self.level, metric),)
        expect = with_implied(method, stated, self.level)
        if metric in _HISTOGRAMS:
            # Without values every share is 0, which would pass.
            expect["pctnull"] = (Bound(below=100, alert=self.level, is_implied=True),)
        if self._allow_empty:
            expect.pop("pctnull", None)
            expect.pop("pctskipped", None)
        check = Check(
            id=f"{name}({', '.join(map(str, (*method.named_columns(), *details)))})",
            method=method,
            table=_DATA,
            expect={name: tuple(with_hint(b, hint) for b in each) for name, each in expect.items()},
            suite=self.name,
            narrowed_to=("count",),
            alert=self.level,
        )
        if self._allow_empty:
            check = _allowing_empty(check)
        return self._with_checks(self._checks, [check])

    def _complying(
        self, name: str, method: Method, judge: Share, hint: Hint, *details: Any
    ) -> Self:
        """Add a constraint on each row. A judge gets the share of rows that comply."""
        metric = "" if judge is None else "compliance"
        return self._with(name, method, metric, judge, hint, *details)

    def _as_one_step(self, grown: Self) -> Self:
        """Count all that `grown` added as one constraint, so that `where` filters all of it."""
        return self._with_checks(self._checks, grown._checks[len(self) :])

    def _policy_on(self, frame: Frame) -> MaskingPolicy:
        masks = [Mask(_DATA, (column,)) for column in self._mask]
        policy = MaskingPolicy(masks)
        for mask in masks:
            if not mask.fits(frame.names):
                policy.require(mask, _DATA, frame.names, frame.names)
        return policy

    def _with_checks(self, earlier: Sequence[Check], newest: Sequence[Check] = ()) -> Self:
        """Return a copy with these checks, numbering any new id that is already taken."""
        chain, checks = copy(self), list(earlier)
        taken = {check.id for check in earlier} if newest else set()
        for check in newest:
            id, number = check.id, 1
            while id in taken:
                number += 1
                id = f"{check.id} #{number}"
            taken.add(id)
            checks.append(replace(check, id=id, suite=self.name))
        chain._checks, chain._newest = tuple(checks), len(newest)
        return chain

    def frame_of(self, data: Any) -> Frame:
        """Wrap data as a frame. Unnamed columns are 0, 1, ..., or x0, x1, ... if so called."""
        if not is_matrix(data):
            return frame_of(data)

        def labels(width: int) -> Sequence[Any]:
            names = [f"x{at}" for at in range(width)]
            return names if any(_reads(check, names) for check in self._checks) else range(width)

        return from_matrix(data, labels)


def _reads(check: Check, columns: Collection[str]) -> bool:
    method = check.method
    named = method.columns if isinstance(method, Schema) else method.named_columns()
    return not set(map(fold_name, named)).isdisjoint(map(fold_name, columns)) or any(
        mentioned_columns(text, columns) for text in check.user_sql
    )


def _callers_depth() -> int:
    """Return the stack level of the nearest caller outside this package."""
    frame, depth = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("dqcli."):
        frame, depth = frame.f_back, depth + 1
    return depth


def _filtered(check: Check, condition: str) -> Check:
    before = check.load.condition
    load = Load(condition=f"({before}) AND ({condition})" if before else condition)
    id = f"{_NUMBERED.sub('', check.id)} {'and' if before else 'where'} {condition}"
    return _allowing_empty(replace(check, id=id, load=load))


def _allowing_empty(check: Check) -> Check:
    """Drop the implied expectation that there are rows. A stated one stays."""
    if not all(bound.is_implied for bound in check.expect.get("count", ())):
        return check
    return replace(check, expect={name: b for name, b in check.expect.items() if name != "count"})
