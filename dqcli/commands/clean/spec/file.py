"""Reads and validates a cleaning spec, so that its mistakes are found before anything runs."""

import re
import sys
from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from dqcli.commands.clean.operators.base import Operator
from dqcli.commands.clean.spec.keys import CleanKeys
from dqcli.commands.clean.spec.terms import read_operator, read_terms
from dqcli.config.common_keys import CommonKeys, Location
from dqcli.config.masks import read_masks
from dqcli.config.project import Project
from dqcli.config.type_hints import keys_of
from dqcli.config.variables import Variables
from dqcli.config.yaml_nodes import Node
from dqcli.masking.masks import DeclaredMasks
from dqcli.model.errors import SpecError
from dqcli.model.tables import FileOptions, Table


class CleanSpec(Project):
    """A parsed cleaning spec. `frames` names the caller's tables, which are never written."""

    def __init__(self, path: Path, variables: Variables, frames: Collection[str] = ()) -> None:
        super().__init__(path, variables, CleanKeys)
        self._frames = frames
        # The keys of `CommonKeys` are read later, on demand.
        unread = dict.fromkeys(keys_of(CommonKeys), Node(None, self.root.position))
        self.keys = keys = self.reader.part(self.root.having(**unread), CleanKeys, "The file")
        self.input = self._table("input")
        self.is_of_frame = self._location("input").table in frames
        self.output: Table | None = None
        if keys.output:
            self.output = super().table(self._location("output"), self.node("output"))
        self._check_output_options()
        self.examples = self._examples()
        self._extend_import_path()
        self.terms = read_terms(self.node("quality"), self, self._location("input"), self.input)
        self.operators: list[Operator] | None = None
        if keys.operators is not None:
            self.operators = [read_operator(node, self.reader) for node in keys.operators.items()]
        if self.input.source and not keys.key:
            raise self.mistake("input", "A table needs 'key': the columns that identify its rows.")

    def table(self, location: Location, node: Node, frames: Collection[str] = ()) -> Table:
        return super().table(location, node, self._frames)

    def masks(self) -> DeclaredMasks:
        terms, input = self.node("quality").items(), self.node("input")
        masks = (mask for term in terms for mask in read_masks(term, input, self, self._frames))
        return DeclaredMasks.of(self.suite, self.path, masks)

    def node(self, key: str) -> Node:
        """Return a key's node, or the root if the key is absent."""
        return self.root.get(key) or self.root

    def mistake(self, key: str, message: str) -> SpecError:
        return self.node(key).mistake(message)

    def lookup_tables(self) -> list[Table]:
        """Return the tables that are read besides the input: examples, and those referred to."""
        parents = (term.check.parent for term in self.terms)
        return [table for table in (self.examples, *parents) if table]

    def _check_output_options(self) -> None:
        given = self._location("output").file if self.keys.output else FileOptions()
        if replace(given, delimiter=None, encoding=None, sheet=None) != FileOptions():
            problem = "takes only delimiter, encoding and sheet: cells stay as they were typed"
        elif not re.fullmatch(r'[^"\r\n]|tab|\\t', given.delimiter or ","):
            problem = "needs a delimiter of one character, and not a quote or a line end"
        elif not re.fullmatch(r"(?!')[^][:*?/\\]{1,31}(?<!')", given.sheet or "Sheet"):
            problem = r"needs a sheet's name of at most 31 characters, without []:*?/\ or outer '"
        elif not _is_encoding(given.encoding or "utf-8"):
            problem = "needs a known encoding, such as utf-8 or cp1252"
        else:
            return
        raise self.mistake("output", f"The output's 'file' {problem}.")

    def _examples(self) -> Table | None:
        if self.keys.examples is None:
            return None
        if not self.keys.key:
            raise self.mistake("examples", "Examples are matched by 'key'. Add that key.")
        return self._table("examples")

    def _location(self, key: str) -> Location:
        """Return a key's location. A bare name is short for `{table: name}`."""
        given: str | Location = getattr(self.keys, key)
        return Location(table=given) if isinstance(given, str) else given

    def _table(self, key: str) -> Table:
        return self.table(self._location(key), self.node(key))

    def _extend_import_path(self) -> None:
        """Make the spec's folder importable if it names a module. Installed ones come first."""
        entries = [*self.node("quality").items(), *self.node("operators").items()]
        names = (entry.get("use") or entry.get("function") or entry for entry in entries)
        names_a_module = any(isinstance(n.value, str) and ":" in n.value for n in names)
        if names_a_module and str(self.folder) not in sys.path:
            sys.path.append(str(self.folder))


def _is_encoding(name: str) -> bool:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        return False
    return True
