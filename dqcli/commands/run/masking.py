"""Builds a command's masking policy from its own files and from what their stores remember."""

from collections.abc import Mapping, Sequence

from dqcli.checks.masks import DeclaredMasks
from dqcli.checks.policy import Policy
from dqcli.commands.run.options import RunOptions
from dqcli.config.project import Project, find_store
from dqcli.execution.mask_inspection import inspect_tables
from dqcli.io.sources.sources import Sources
from dqcli.model.clean_report import CleanReport
from dqcli.model.errors import MeasureError, SpecError, StoreError
from dqcli.model.results import Report
from dqcli.model.secrets import Secrets
from dqcli.model.tables import Table
from dqcli.sql.connect import file_of, parse_url
from dqcli.store.connection import Store
from dqcli.store.queries import StoreReader


def load_policy(files: Mapping[str | None, Sequence[DeclaredMasks]]) -> Policy:
    """`files` are those at hand, by their store. If a store cannot be read, all is hidden."""
    policy = Policy(mask for own in files.values() for file in own for mask in file.masks)
    for location, own in files.items():
        if location is None:
            continue
        try:
            with Store(location) as store, store.reading() as connection:
                known = StoreReader(connection, policy).masks().files(own) if connection else []
        except StoreError as error:
            policy.unreadable_stores[location] = str(error)
            policy.hide_everything()
            policy.note("All values are hidden, since the masks in the store could not be read.")
            continue
        masks = [mask for file in known for mask in file.masks if not mask.is_on_frame]
        # What was derived is derived again, from the tables as they are now.
        policy.add(*(mask for mask in masks if not mask.is_derived))
        policy.last_seen += (mask for mask in masks if mask.known is not None)
    return policy


def store_with_masks(project: Project, options: RunOptions) -> str | None:
    """Return the store whose masks hold. A call that records nothing connects to no server."""
    variables = project.reader.variables
    if options.records:
        return find_store(options.store, project, variables)
    try:
        location = find_store(None, project, variables)
        return location if file_of(parse_url(location)) else None
    except (SpecError, MeasureError):
        return None


def inspect_inputs(
    policy: Policy, tables: list[Table], project: Project, options: RunOptions
) -> bool:
    """Inspect tables on connections of their own, before any that writes. True if one is masked."""
    if policy:
        with Sources(project.source_url, project.settings(options.settings), options.frames) as own:
            own.stoppable(lambda: inspect_tables(policy, tables, own, project.source_url))
    return any(map(policy.on, tables))


def finish_masking(report: Report | CleanReport, policy: Policy, secrets: Secrets) -> None:
    """Say why more was hidden than the masks name, and drop SQL that spells what is hidden."""
    report.notes += map(secrets.hide, policy.notes)
    if report.statements and (policy.hides_names or policy.has_values_in_sql):
        report.statements = ["-- The SQL is withheld, as it may hold masked values."]
    report.statements = [secrets.hide(sql) for sql in report.statements]
