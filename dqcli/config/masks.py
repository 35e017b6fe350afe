"""Reads the masks that `mask: true` declares in a definition."""

from collections.abc import Collection
from contextlib import suppress
from hashlib import sha256

from msgspec import Struct
from msgspec.structs import replace

from dqcli.config.common_keys import Location
from dqcli.config.paths import local_path
from dqcli.config.project import Project
from dqcli.config.reader import NodeReader
from dqcli.config.yaml_nodes import Node
from dqcli.io.formats.registry import names_a_file
from dqcli.masking.masks import ALL_COLUMNS, ANY_SOURCE, Mask, database_of
from dqcli.masking.sql_names import only_names
from dqcli.model.errors import SpecError
from dqcli.model.tables import FileOptions, Table


class _Keys(Struct, frozen=True):
    mask: bool = False
    column: tuple[str, ...] = ()
    key: tuple[str, ...] = ()
    holds: str = ""
    query: str = ""


def read_masks(
    definition: Node, location: Node, project: Project, frames: Collection[str] = ()
) -> list[Mask]:
    """Return a definition's masks. `location` has its table, or is that table's name.

    A variable that is not set stands for anything, so that a mask holds though its test cannot run.
    """
    if (declared := definition.get("mask")) is None:
        return []
    reader = NodeReader(project.reader.variables.having(keeps_unset=True, tag=None))
    keys = reader.part(definition, _Keys, "A definition")
    columns, sql = keys.column or keys.key, keys.holds or keys.query
    if not declared.is_default and not columns and (listed := definition.get("columns")):
        is_mapping = isinstance(listed.value, dict)
        names = listed.mapping("'columns'") if is_mapping else [n.value for n in listed.items()]
        columns = tuple(map(str, names))
    if not keys.mask or (declared.is_default and not (columns or sql)):
        return []
    if isinstance(location.value, str):
        location = Node({"table": location}, location.position)
    place = reader.part(location, Location, "A definition")
    typed = str((location.get("table") or location).value)
    identity = ascii((str(project.path.resolve()), typed, columns, only_names(sql)))
    mask = Mask(
        _table(place, project),
        columns or (() if sql else ALL_COLUMNS),
        only_names(sql),
        is_required="${" not in place.table,
        id=sha256(identity.encode()).hexdigest()[:16],
    )
    masks = [replace(mask, database=_database(place, location, project, mask.table))]
    if place.table in frames:
        masks = [replace(mask, table=Table(place.table)), replace(mask, is_required=False)]
    if "${" in typed:
        # Other runs fill the variable with other tables.
        masks.append(replace(mask, table=replace(mask.table, name=typed), is_required=False))
    return masks


def _table(place: Location, project: Project) -> Table:
    if not names_a_file(place.table):
        return Table(place.table, ANY_SOURCE, place.database)
    name, sheet = local_path(place.table, project.folder), FileOptions(sheet=place.file.sheet)
    return Table(name, folder=str(project.folder), file=sheet)


def _database(place: Location, location: Node, project: Project, table: Table) -> str:
    """Return the database that holds the table, or nothing if this run cannot tell."""
    with suppress(SpecError):
        if table.source and (source := project.table(place, location).source):
            return database_of(project.source_url(source))
    return ""
