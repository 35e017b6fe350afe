"""Rewrites a Parquet file with its repairs, keeping its types, metadata and compression."""

from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from dqcli.commands.clean.data.arrow_types import cast_repairs
from dqcli.commands.clean.data.table_changes import Revision, new_texts, row_mismatch
from dqcli.commands.clean.repairs import by_column

_CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}


def rewrite(source: Path, revision: Revision, draft: BinaryIO, path: Path) -> None:
    with pq.ParquetFile(source) as file:
        table, footer = file.read(), file.metadata
    if len(table) != revision.input.count:
        raise row_mismatch(source, len(table))
    changed = by_column(revision.changes)
    fields, columns = [], []
    for name, field, old in zip(revision.input.names, table.schema, table.columns, strict=True):
        own = changed.get(name, [])
        new = cast_repairs(new_texts(own), field.type, name) if own else pa.nulls(0, field.type)
        columns.append(revision.revised(old, own, new))
        fields.append(field.with_nullable(True) if new.null_count else field)
    group = footer.row_group(0)
    codec = group.column(0).compression
    pq.write_table(
        pa.Table.from_arrays(columns, schema=pa.schema(fields, table.schema.metadata)),
        draft,
        row_group_size=max(group.num_rows, 1000),
        compression=_CODECS.get(codec, codec),
    )
