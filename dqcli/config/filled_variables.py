"""Finds which values a test's variables had, since those decide what the test measures."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from dqcli.config.project import Project
from dqcli.config.variables import variables_in
from dqcli.config.yaml_nodes import Node
from dqcli.masking.masks import database_of
from dqcli.model.definition_hash import digest
from dqcli.model.errors import SpecError


def filled_variables(
    project: Project, nodes: Iterable[Node | None], sources: Iterable[str | None] = ()
) -> tuple[str, str]:
    """Return a digest of the names of the variables in these nodes, and one of their values.

    Of a source with variables only the database counts, so that a new password changes nothing.
    """
    variables = project.reader.variables.having(keeps_unset=True, tag=None)
    filled = {name: variables.fill(name, project.root) for n in nodes for name in _variables(n)}
    declared = project.root.get("sources")
    for source in filter(None, sources):
        if declared and any(_variables(declared.get(source))):
            with suppress(SpecError):
                filled[source] = database_of(project.source_url(source))
    return digest(sorted(filled)), digest(sorted(filled.items()))


def _variables(node: Node | None) -> Iterator[str]:
    if node is None:
        return
    if isinstance(node.value, str):
        yield from variables_in(node.value)
    for child in node.children():
        yield from _variables(child)
