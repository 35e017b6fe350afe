"""Saves a repair plan as editable YAML, and reads it back."""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from dqcli.commands.clean.repairs import Bound, Repair
from dqcli.commands.clean.table import Cell
from dqcli.config.reader import check_keys
from dqcli.config.yaml_nodes import Node, SizeLimits, read_yaml
from dqcli.model.display import RAW_IN_JSON
from dqcli.model.errors import Position

# A plan has a line per repair, so it may be far larger than a handwritten file.
_LARGEST = SizeLimits(bytes=500_000_000, values=100_000_000)
_LONGEST_KEY = 200
_HEAD = """\
# Repairs that `dq clean --apply` replays. A cell changes from `old` to `new` where its row meets
# the other conditions. A repair that names a `row`, or the whole key, applies only to the input
# that it was found on.
"""
_PLAIN = re.compile(r"(?!(?:null|true|false|yes|no|on|off|y|n)$)[a-z_]\w*( \w+)*", re.I | re.A)
_UNWRITTEN = re.compile(f"[{RAW_IN_JSON}]")


class PlanOrigin(Struct, frozen=True):
    """Identifies the input that a plan was found on."""

    rows: int = -1
    fingerprint: str = ""


class SavedPlan(NamedTuple):
    """A plan file's contents. `withheld` counts the repairs left out to hide masked values."""

    repairs: Sequence[Repair]
    origin: PlanOrigin
    withheld: int = 0
    positions: dict[str, Position] = {}


class _Cells(Struct, frozen=True, gc=False):
    """One entry under `cells`. Its `row` counts from 1."""

    old: Cell
    new: Cell
    where: dict[str, Cell] = {}
    bound: Bound | None = None
    row: Annotated[int, msgspec.Meta(ge=1, lt=2**31)] | None = None
    reason: str = "as the plan says"


class _Header(Struct, frozen=True):
    """The keys that a group of repairs shares."""

    column: str
    operator: str = "plan"
    step: int = 1


def plan_lines(plan: SavedPlan) -> Iterator[str]:
    yield f"{_HEAD}found_on: {_flow(asdict(plan.origin))}\n"
    if plan.withheld:
        yield f"withheld: {plan.withheld}  # They would show masked values.\n"
    yield "repairs:\n" if plan.repairs else "repairs: []\n"
    # Order matters only within one step and column, so sorting is safe.
    ordered = sorted(plan.repairs, key=lambda repair: (repair.step, repair.column))
    for group, repairs in groupby(ordered, lambda r: _Header(r.column, r.operator, r.step)):
        yield f"  - column: {_flow(group.column)}\n    operator: {_flow(group.operator)}\n"
        yield f"    step: {group.step}\n    cells:\n"
        yield from (f"      - {_flow(_entry(repair))}\n" for repair in repairs)


def _entry(repair: Repair) -> dict[str, Any]:
    conditions = {
        "where": repair.where,
        "bound": repair.bound and asdict(repair.bound),
        "row": None if repair.row is None else repair.row + 1,
        "reason": repair.reason,
    }
    return {"old": repair.old, "new": repair.new} | {k: v for k, v in conditions.items() if v}


def _flow(value: Any) -> str:
    """Format a value as one line of YAML. PyYAML's own writer takes ten times as long."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_key(k)}: {_flow(v)}" for k, v in value.items()) + "}"
    if isinstance(value, str) and _PLAIN.fullmatch(value):
        return value
    text = json.dumps(value, ensure_ascii=False)
    return _UNWRITTEN.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _key(name: str) -> str:
    """Format a mapping key. YAML requires `?` before a long one."""
    return f"? {text}" if len(text := _flow(name)) > _LONGEST_KEY else text


def read_plan(path: Path) -> SavedPlan:
    """Read a plan file. Unlike a spec it has no variables: `${x}` is literal text."""
    root = read_yaml(path, _LARGEST)
    check_keys(root, ("found_on", "withheld", "repairs"), "A plan")
    if (groups := root.get("repairs")) is None:
        raise root.mistake("This is no plan: it has no 'repairs'. A spec's 'plan' key writes one.")
    repairs, positions = [], {}
    for node in groups.items():
        check_keys(node, (*_Header.__struct_fields__, "cells"), "A group of repairs")
        group = _typed(node.having(cells=Node(None, node.position)), _Header)
        positions[group.column] = node.position
        if (entries := node.get("cells")) is None:
            raise node.mistake("A group of repairs needs 'cells': a list of old and new values.")
        repairs += [_repair(entry, group) for entry in entries.items()]
    origin, withheld = root.get("found_on"), root.get("withheld")
    return SavedPlan(
        sorted(repairs, key=lambda repair: repair.step),
        _typed(origin, PlanOrigin) if origin else PlanOrigin(),
        _typed(withheld, int) if withheld else 0,
        positions,
    )


def _repair(node: Node, group: _Header) -> Repair:
    check_keys(node, _Cells.__struct_fields__, "A repair")
    cells = asdict(_typed(node, _Cells))
    if cells["row"] is not None:
        cells["row"] -= 1
    return Repair(**cells, column=group.column, operator=group.operator, step=group.step)


def _typed(node: Node, kind: Any) -> Any:
    try:
        return msgspec.convert(_plain(node), kind, strict=False)
    except msgspec.ValidationError as error:
        raise node.mistake(f"This is not as a plan has it. {error}.") from None


def _plain(node: Node) -> Any:
    if isinstance(node.value, dict):
        return {key: _plain(value) for key, value in node.value.items()}
    return list(map(_plain, node.value)) if isinstance(node.value, list) else node.value
