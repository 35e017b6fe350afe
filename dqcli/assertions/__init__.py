"""Deequ-style assertions on data frames. Each constraint is a method with a bound on one metric."""

from dqcli.assertions.statistics import StatisticConstraints
from dqcli.assertions.structure import StructureConstraints
from dqcli.assertions.values import ValueConstraints


class Assertion(StructureConstraints, ValueConstraints, StatisticConstraints):
    """Constraints on a table. Each call returns a new assertion, and leaves this one as it is.

    An `assertion` is a function of the metric, a number that it must equal, or bounds such as
    `{"at_most": 5}`. A `hint` is shown with the finding.
    """
