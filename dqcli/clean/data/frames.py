"""Applies repairs to a copy of the caller's data frame."""

from typing import Any

from dqcli.clean.array_ops import ints
from dqcli.clean.data.arrow_types import cast_repairs
from dqcli.clean.data.revision import Revision, new_texts
from dqcli.clean.repairs import by_column
from dqcli.engine.frames.frame import Frame
from dqcli.engine.frames.revising import Edit, revised


def revised_frame(frame: Frame, revision: Revision) -> Any:
    edits = {
        name: Edit(
            ints([change.row for change in changes]),
            cast_repairs(new_texts(changes), frame.cells(name).type, name),
        )
        for name, changes in by_column(revision.changes).items()
    }
    return revised(frame, edits, revision.rows)
