"""Applies repairs to a copy of the caller's data frame."""

from typing import Any

from dqcli.commands.clean.array_ops import ints
from dqcli.commands.clean.data.arrow_types import cast_repairs
from dqcli.commands.clean.data.table_changes import Revision, new_texts
from dqcli.commands.clean.repairs import by_column
from dqcli.io.sources.frames.edited_copy import Edit, edited_copy
from dqcli.io.sources.frames.frame import Frame


def revised_frame(frame: Frame, revision: Revision) -> Any:
    edits = {
        name: Edit(
            ints([change.row for change in changes]),
            cast_repairs(new_texts(changes), frame.cells(name).type, name),
        )
        for name, changes in by_column(revision.changes).items()
    }
    return edited_copy(frame, edits, revision.rows)
