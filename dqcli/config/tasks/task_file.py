"""Reads a task file into checks, agreements and masks."""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from dqcli.checks.check import Check
from dqcli.checks.selection import Selection
from dqcli.config.agreements import read_agreements
from dqcli.config.common_keys import CommonKeys
from dqcli.config.masks import read_masks
from dqcli.config.project import Project
from dqcli.config.tasks.checks import read_checks
from dqcli.config.tasks.entries import Entry, read_entries
from dqcli.config.tasks.keys import TaskFileKeys
from dqcli.config.variables import UnsetVariable, Variables
from dqcli.config.yaml_nodes import Node
from dqcli.masking.masks import DeclaredMasks
from dqcli.model.agreements import Agreement, Declaration
from dqcli.model.errors import SpecError, suggestion
from dqcli.model.results import DEFAULT_TAG


class TaskFile(Project):
    """A parsed task file. `frames` names the tables that the caller passed."""

    body: type[CommonKeys] = TaskFileKeys

    def __init__(self, path: Path, variables: Variables, frames: Collection[str] = ()) -> None:
        super().__init__(path, variables, self.body)
        self._frames = frames
        self._read: dict[tuple[str, str | None, str], list[Check]] = {}
        self._entries = list(read_entries(self.tasks(), self.root.get("defaults"), self.reader))
        self.task_ids = dict.fromkeys(entry.id for entry in self._entries)

    def tasks(self) -> list[Node]:
        """Return the tasks as written. A subclass may find them under other keys."""
        return tasks.items() if (tasks := self.root.get("tasks")) else []

    def agreements(self) -> list[Agreement]:
        return read_agreements(self.root.get("comparisons"), self.reader, self.task_ids)

    def declaration(self, tag: str | None = None) -> Declaration:
        """Summarize the file for the store, where `dq compare` reads it."""
        tests, open_tests = [], []
        for entry in self._entries:
            try:
                checks = self._checks_of(entry, tag)
            except UnsetVariable:
                open_tests.append(entry.id)
                continue
            tests += [check.id for check in checks if not check.open_pattern]
            open_tests += [check.id for check in checks if check.open_pattern]
        return Declaration(
            self.suite,
            quote(bytes(self.path.absolute())),
            tuple(dict.fromkeys(tests)),
            tuple(dict.fromkeys(open_tests)),
            tuple(self.agreements()),
            tasks=tuple(self.task_ids),
            notifies=self.root.get("notify") is not None,
        )

    def checks(self, tag: str | None, selection: Selection) -> list[Check]:
        """Return a run's checks. Unselected tasks are read too, so that their mistakes show now."""
        if not self._entries:
            raise self.root.mistake("The file has no 'tasks'. List at least one test there.")
        self._check_tag(tag)
        has_own = {entry.id for entry in self._entries if entry.tag == tag}
        checks = []
        for entry in self._entries:
            is_fallback = entry.tag is None and entry.id not in has_own
            if (tag is None or entry.tag == tag or is_fallback) and selection.may_take(entry.id):
                found = self._checks_of(entry, tag)
                checks += [check for check in found if check.open_pattern or selection.takes(check)]
            else:
                with suppress(UnsetVariable):
                    self._checks_of(entry, tag)
        return checks

    def masks(self) -> DeclaredMasks:
        """Return every mask in the file, whichever tests run."""
        definitions = (entry.definition for entry in self._entries)
        masks = (
            mask for each in definitions for mask in read_masks(each, each, self, self._frames)
        )
        return DeclaredMasks.of(self.suite, self.path, masks)

    def _check_tag(self, tag: str | None) -> None:
        declared = [entry.tag for entry in self._entries if entry.tag]
        if tag is None or not declared or tag in declared:
            return
        known = declared + [tag for agreement in self.agreements() for tag in agreement.tags]
        if tag not in known:
            raise SpecError(f"{self.path} has no tag '{tag}'.{suggestion(tag, known)}")

    def _checks_of(self, entry: Entry, run_tag: str | None) -> list[Check]:
        tag = entry.tag or run_tag or DEFAULT_TAG
        if (key := (entry.id, entry.tag, tag)) not in self._read:
            self._read[key] = read_checks(entry, tag, self, self._frames)
        return self._read[key]
