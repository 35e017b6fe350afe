"""The method `size`: a row count."""

from dqcli.aggregates.base import Aggregate
from dqcli.aggregates.tallies import RowCount
from dqcli.methods.base import Method, Subject
from dqcli.methods.metrics import ROWS


class Size(Method, frozen=True):
    """Counts the rows."""

    name = "size"
    metrics = ROWS

    def aggregates(self, subject: Subject) -> dict[str, Aggregate]:
        return {"rows": RowCount()}
