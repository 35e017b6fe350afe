"""The keys of a task file."""

from decimal import Decimal
from typing import Annotated, Literal

from msgspec import Struct

from dqcli.checks.check import Frequency
from dqcli.config.agreements import ComparisonKeys
from dqcli.config.common_keys import CommonKeys, Location
from dqcli.config.drift import HistoryLimits
from dqcli.config.yaml_nodes import Node
from dqcli.model.expectations import Level
from dqcli.model.loads import Load
from dqcli.model.tables import FileOptions
from dqcli.model.yaml_keys import doc


class Scope(Location, frozen=True, kw_only=True):
    """The keys of a definition that do not depend on its method."""

    by: Annotated[tuple[str, ...], doc("Columns whose values each get their own result.")] = ()
    metrics: Annotated[tuple[str, ...], doc("Measure only these, and what is expected.")] = ()
    mask: Annotated[bool, doc("Keep the column's values out of all output.")] = False
    row_policy: Annotated[
        Literal["report", "accept"], doc("Whether a policy that may hide rows is a finding.")
    ] = "report"


class Overrides(Struct, frozen=True, kw_only=True):
    source: Annotated[str | None, doc("Replaces the definition's source.")] = None
    database: Annotated[str | None, doc("Replaces the definition's schema.")] = None
    table: Annotated[str | None, doc("Replaces the definition's table.")] = None
    column: Annotated[tuple[str, ...], doc("Replaces the definition's column.")] = ()
    file: Annotated[FileOptions | None, doc("Laid over the definition's file options.")] = None


class Execution(Overrides, frozen=True, kw_only=True):
    """When and on which rows a test runs."""

    tag: Annotated[str | None, doc("The stage of the pipeline, such as raw.")] = None
    load: Annotated[Load, doc("Which rows are measured.")] = Load()
    sample: Annotated[Decimal | None, doc("Short for a sample load.", ge=0, le=1)] = None
    limit: Annotated[int | None, doc("Short for a limit load.", ge=0)] = None
    frequency: Annotated[Frequency | None, doc("How often `--due` runs it.")] = None
    reporting: Annotated[Literal["table", "log"], doc("Where results go.")] = "table"


class Task(Struct, frozen=True, kw_only=True):
    """One test."""

    id: Annotated[str, doc("The test's name, unique in the file.")]
    description: Annotated[str | None, doc("What the test is for.")] = None
    definition: Annotated[Node, doc("What is measured.")]
    execution: Annotated[tuple[Execution, ...], doc("When and on which rows it runs.")] = ()
    expect: Annotated[
        dict[str, tuple[str | HistoryLimits, ...]] | None, doc("Bounds, by metric.")
    ] = None
    alert: Annotated[Level, doc("The level of bounds that name none.")] = "error"


class TaskFileKeys(CommonKeys, frozen=True, kw_only=True):
    """A task file for `dq run`."""

    defaults: Annotated[Node | None, doc("Laid under every task, mapping by mapping.")] = None
    tasks: Annotated[tuple[Task, ...], doc("The tests.")]
    comparisons: Annotated[tuple[ComparisonKeys, ...], doc("Agreements between tags.")] = ()
