"""Runs a trap's cases through `dqcli.run`, and holds what comes back to the oracle."""

import csv
import math
from collections import defaultdict
from datetime import UTC, date, datetime
from decimal import Decimal
from fractions import Fraction

import yaml

import dqcli
from tests.conformance import oracle
from tests.conformance.cases import ROW_NUMBER, Parent, Sql

NOW = datetime(2026, 3, 10, 12, tzinfo=UTC)
ROUNDED = {"sum", "mean", "stddev", "entropy", "pctnull", "pctskipped", "age", "value"}
ROUNDED |= {f"p{rank}" for rank in oracle.PERCENTILES}


class Refused(Exception):
    """A test ended in `error`, which is never as bad as a wrong answer."""


class Run:
    """With `failures`, offending rows are written and checked too. Parents lie in `elsewhere`."""

    def __init__(self, engine, trap, folder, *, failures=True, elsewhere=None):
        self._trap = trap
        self._failures = folder / "failures" if failures and engine.lists_offenders else None
        self._parents_at = elsewhere or engine
        own, *parents = trap.tables
        self._places = {own: engine.put(own)} | {t: self._parents_at.put(t) for t in parents}
        tasks = [self._task(case) for case in trap.cases.values()]
        path = write_tasks(folder, tasks, engine, self._parents_at)
        tables = (engine.tables or {}) | (self._parents_at.tables or {})
        self.report = dqcli.run(path, tables=tables, now=NOW, failures=self._failures)
        self._results = defaultdict(list)
        for result in self.report.results:
            self._results[result.id].append(result)

    def _task(self, case):
        definition = {**self._places[self._trap.table], **case.definition}
        if parent := definition.get("references"):
            definition["references"] = {**self._places[parent.table], "column": parent.columns}
        return {"id": case.name, "definition": definition, "execution": {"load": case.load}}

    def assert_exact(self):
        faults = self.faults()
        assert not faults, "".join(f"\n{name}: {fault}" for name, fault in faults.items())

    def faults(self):
        """Each case that was refused, or whose answer is wrong, with what is the matter."""
        faults = {name: self._fault(case) for name, case in self._trap.cases.items()}
        return {name: fault for name, fault in faults.items() if fault}

    def _fault(self, case):
        results = self._results[case.name]
        if errors := [result.error for result in results if result.error]:
            return Refused(errors[0])
        expected = _expected(self._trap, case)
        found = {_spelled((r.segment or {}).values()): r.metrics for r in results}
        if len(found) != len(results) or found.keys() != expected.keys():
            return f"The segments are {[result.segment for result in results]}."
        for segment, (metrics, _) in expected.items():
            if differences := _differences(found[segment], metrics):
                return f"{differences} in the segment {segment}"
        offenders = sorted(row[ROW_NUMBER] for _, rows in expected.values() for row in rows)
        if self._failures and (written := self._offenders(case.name)) != offenders:
            return f"The offending rows are {written}, not {offenders}. {self.report.problems}"
        return None

    def _offenders(self, name):
        path = self._failures / f"{name}.default.csv"
        if not path.exists():
            return []
        with path.open(newline="", encoding="utf-8") as file:
            return sorted(int(row[ROW_NUMBER]) for row in csv.DictReader(file))


def write_tasks(folder, tasks, *engines, **more):
    sources = {engine.name: engine.url for engine in engines if engine.url}
    path = folder / "tasks.yaml"
    document = _plain({"sources": sources or None, "tasks": tasks, **more})
    path.write_text(yaml.safe_dump(document, allow_unicode=True), encoding="utf-8")
    return path


def _plain(value):
    match value:
        case Sql():
            return value.text
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case Decimal() | date():
            return str(value)
    return value


def _expected(trap, case):
    keys = {k: v.keys() if isinstance(v, Parent) else v for k, v in case.definition.items()}
    wanted = keys.pop("metrics", None)
    if keys["method"] == "freshness":
        keys["now"] = NOW
    load = dict(case.load)
    if load.get("type") == "sample":
        load.setdefault("key", sorted(trap.table.types))
    results = oracle.results(trap.table.rows, load=load, **keys)
    if load.get("type") == "sample" and keys["method"] in ("unique", "dependency"):
        results = dict(_held_to_table(trap.table.rows, results, load, **keys))
    return {
        _spelled(segment): ({name: metrics[name] for name in wanted or metrics}, offenders)
        for segment, (metrics, offenders) in results.items()
    }


def _held_to_table(rows, results, load, method, by=(), **keys):
    """A sampled row counts where it repeats, or conflicts with, any row of its segment."""
    key, metric = (
        keys.get("key") or [keys["column"]],
        "duplicates" if method == "unique" else "conflicts",
    )
    whole = oracle.grouped(oracle.loaded(rows, condition=load.get("condition")), by)
    drawn = {row[ROW_NUMBER] for row in oracle.loaded(rows, **load)}
    for segment, (metrics, offenders) in results.items():
        groups = oracle.grouped(whole.get(segment, []), key).values()
        related = [row for own in groups if any(r[ROW_NUMBER] in drawn for r in own) for row in own]
        together, culprits = oracle.METHODS[method](related, **keys)
        others, _ = oracle.METHODS[method](
            [r for r in related if r[ROW_NUMBER] not in drawn], **keys
        )
        added = together[metric] - others[metric]
        yield segment, (metrics | {metric: added}, culprits if added else offenders)


def _spelled(segment):
    """A file's segments are text, as typed."""
    return tuple(map(oracle.as_text, segment))


def _differences(found, expected):
    return {
        name: {"found": found.get(name, "nothing"), "expected": value}
        for name, value in expected.items()
        if name not in found or not _agrees(found[name], value, name in ROUNDED)
    }


def _agrees(found, expected, is_rounded):
    if isinstance(expected, list):
        pairs = zip(found, expected, strict=True)
        return len(found) == len(expected) and all(_agrees(*pair, False) for pair in pairs)
    if found is None or not isinstance(expected, int | float | Decimal | Fraction):
        return type(found) is type(expected) and found == expected
    if isinstance(found, str):
        return False
    if isinstance(expected, float):
        return math.isclose(found, expected, rel_tol=1e-11 if is_rounded else 0)
    return Fraction(Decimal(str(found))) == expected
