"""Checks masks against the tables that a command is about to read, and derives further masks."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from dqcli.io.sources.input_files import files_of
from dqcli.io.sources.open_sources import Sources
from dqcli.masking.masks import ALL_COLUMNS, Mask, database_of
from dqcli.masking.policy import MaskingPolicy
from dqcli.masking.sql_names import files_in, tables_in
from dqcli.masking.views import ViewGraph
from dqcli.model.errors import MeasureError, Unreachable, as_measure_error
from dqcli.model.tables import Table


def inspect_tables(
    policy: MaskingPolicy,
    tables: Iterable[Table | None],
    sources: Sources,
    urls: Callable[[str], str],
    sql: Iterable[str] = (),
) -> None:
    """Add masks on views, on other paths to a file, and on tables whose mask matches nothing.

    `sql` may name further views and files. With no masks, nothing is asked of any source.
    """
    if not policy or policy.hides_everything:
        return
    by_source = defaultdict(list)
    for table in dict.fromkeys(filter(None, tables)):
        by_source[table.source].append(table)
    files, sql = by_source.pop(None, []), list(sql)
    # A file that a test has as its table is read with that test's options.
    tested = {inode for table in files for inode in _inodes(table)}
    for table in [*files, *(file for file in files_in(sql) if _inodes(file) - tested)]:
        _inspect_file(policy, table, sources)
    named = {name for text in sql for name in tables_in(text)}
    for source, own in by_source.items():
        assert source is not None
        url = urls(source)
        # DuckDB's views can read files.
        if any(mask.table.source or url.startswith("duckdb") for mask in policy.masks):
            _inspect_database(policy, own, named, sources, source, database_of(url))


def _inspect_file(policy: MaskingPolicy, table: Table, sources: Sources) -> None:
    files, required = _inodes(table), []
    for mask in [mask for mask in policy.masks if not mask.is_derived and not mask.table.source]:
        if mask.table == table or (files and not files.isdisjoint(_inodes(mask.table))):
            if mask not in policy.on(table):
                policy.add(mask.moved_to(table))
            if mask.is_required and mask.table.file.sheet == table.file.sheet:
                required.append(mask)
    if not required:
        return
    try:
        with as_measure_error():
            names = sources.names(table)
            in_all = sources.table(table).readable_names() if len(files) > 1 else names
    except MeasureError:
        policy.add(Mask(table, ALL_COLUMNS))
        return
    for mask in required:
        policy.require(mask, table, names, in_all)


def _inodes(table: Table) -> set[tuple[int, int]]:
    """Return the device and inode of the table's files, which no link or glob changes."""
    with suppress(OSError):
        return {(found.st_dev, found.st_ino) for found in (p.stat() for p in files_of(table))}
    return set()


def _inspect_database(
    policy: MaskingPolicy,
    tables: Sequence[Table],
    named: set[str],
    sources: Sources,
    source: str,
    database: str,
) -> None:
    declared = (mask for mask in policy.masks if mask.table.source and mask.is_required)
    required = [mask for mask in declared if mask.database in ("", database)]
    try:
        with as_measure_error():
            graph = ViewGraph(sources.session(source), policy, {t.database for t in tables})
            wanted = graph.upstream([*(policy.address(table).name for table in tables), *named])
            # A new mask is followed into all views, since their past results may show it.
            followed = {mask.id for mask in policy.last_seen}
            new = [mask for mask in required if mask.id not in followed]
            due = [m for m in required if m in new or policy.address(m.table).name in wanted]
            found = [mask for mask in due if _require(policy, mask, tables, graph, source)]
            graph.follow(wanted, everywhere=any(mask in new for mask in found))
            opaque = graph.unreadable(wanted) if required else []
    except Unreachable:
        policy.add(*(Mask(table, ALL_COLUMNS) for table in tables))
        return
    except MeasureError:
        opaque = list(tables)
    for table in opaque:
        policy.add(Mask(table, ALL_COLUMNS))
        policy.note(
            f"The source '{source}' does not say what {table} is made of, and it may show masked "
            "values, so all of its own are hidden. Let the role read views' definitions."
        )
    if opaque and opaque != list(tables):
        graph.follow(wanted)


def _require(
    policy: MaskingPolicy, mask: Mask, tables: Sequence[Table], graph: ViewGraph, source: str
) -> bool:
    """Check that a mask matches its table's columns. Return False if there is no such table."""
    own, address = replace(mask.table, source=source), policy.address(mask.table)
    if not (names := graph.columns(own.name, own.database)):
        policy.add(Mask(own, ALL_COLUMNS))  # It may be back by the time it is measured.
        return False
    # A bare name and one with a schema may be one table. If so, they have the same columns.
    same = []
    for table in tables:
        other = policy.address(table)
        may_be_same = other.name == address.name and "" in (other.schema, address.schema)
        if other == address or (may_be_same and graph.columns(table.name, table.database) == names):
            same.append(table)
    for table in dict.fromkeys([own, *same]):
        policy.require(mask, table, names, names)
    return True
