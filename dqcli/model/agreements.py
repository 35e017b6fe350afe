"""Agreements between two stages of a pipeline, and the summary of a task file that holds them."""

import os
from pathlib import Path
from typing import Literal
from urllib.parse import unquote_to_bytes

from msgspec import Struct

from dqcli.model.expectations import Level

Relation = Literal["equal", "nondecreasing", "nonincreasing", "increasing", "decreasing"]

DEFAULT_WITHIN_SECONDS = 12 * 3600.0


class Agreement(Struct, frozen=True):
    """How some tests' metrics must relate between two tags.

    `expect` pairs a metric with a relation, or a distance with its upper limit. `alerts` pairs a
    percentage with a level. Without `within_seconds`, results of any age are compared.
    """

    tests: tuple[str, ...]
    tags: tuple[str, str]
    expect: tuple[tuple[str, Relation | float], ...]
    alerts: tuple[tuple[float, Level], ...] = ((0.0, "error"),)
    within_seconds: float | None = DEFAULT_WITHIN_SECONDS
    position: str = ""


class Expansion(Struct, frozen=True):
    """The tests that a task's column patterns gave when they last ran under a tag."""

    task: str
    tag: str
    tests: tuple[str, ...]


class Declaration(Struct, frozen=True):
    """A summary of a task file, stored by each run so that comparing needs only the store.

    `open_tests` are the tasks whose tests, `ID.COLUMN`, come from a pattern. The file's path is
    quoted as in a URL, since it need not be UTF-8.
    """

    suite: str
    quoted_path: str
    tests: tuple[str, ...] = ()
    open_tests: tuple[str, ...] = ()
    agreements: tuple[Agreement, ...] = ()
    notifies: bool = False
    tasks: tuple[str, ...] = ()
    expansions: tuple[Expansion, ...] = ()

    @property
    def path(self) -> Path:
        return Path(os.fsdecode(unquote_to_bytes(self.quoted_path)))
