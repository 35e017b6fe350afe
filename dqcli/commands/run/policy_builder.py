"""Builds a command's masking policy from its own files and from what their stores remember."""

from collections.abc import Mapping, Sequence

from dqcli.commands.run.options import RunOptions
from dqcli.config.project import Project
from dqcli.config.store_location import find_store
from dqcli.io.sources.open_sources import Sources
from dqcli.masking.inspection import inspect_tables
from dqcli.masking.masks import DeclaredMasks
from dqcli.masking.policy import MaskingPolicy
from dqcli.model.clean_report import CleanReport
from dqcli.model.errors import SpecError, StoreError
from dqcli.model.results import Report
from dqcli.model.secrets import Secrets
from dqcli.model.tables import Table
from dqcli.store.connection import NotAStore, Store, StoreUnavailable
from dqcli.store.mask_cache import had_masks, note_masks
from dqcli.store.masks import RememberedMasks


def load_policy(files: Mapping[str | None, Sequence[DeclaredMasks]]) -> MaskingPolicy:
    """Return the masks of these files, which are listed by their store, and those of the stores.

    All is hidden if a store that may have masks cannot be read.
    """
    policy = MaskingPolicy(mask for own in files.values() for file in own for mask in file.masks)
    for location, own in files.items():
        if location is None:
            continue
        store = Store(location)
        try:
            with store.reading() as connection:
                known = RememberedMasks(connection).files(own) if connection else own
        except StoreError as error:
            policy.unreadable_stores[location] = str(error)
            if _may_have_masks(store, error):
                policy.hide_everything()
                policy.note("All values are hidden, since the store's masks could not be read.")
            continue
        masks = [mask for file in known for mask in file.masks if not mask.is_on_frame]
        note_masks(store, has_masks=bool(masks))
        # What was derived is derived again, from the tables as they are now. A copy cannot be.
        policy.add(*(mask for mask in masks if mask.is_on_copy or not mask.is_derived))
        policy.last_seen += (mask for mask in masks if mask.known is not None)
    return policy


def _may_have_masks(store: Store, error: StoreError) -> bool:
    """In doubt a store that cannot be read has masks, unless it is no store at all."""
    if not isinstance(error, StoreUnavailable):
        return True
    known = had_masks(store)
    return not isinstance(error, NotAStore) if known is None else known


def store_with_masks(project: Project, options: RunOptions) -> str | None:
    """Return the store whose masks hold: the command's, even for a call that records nothing."""
    try:
        return find_store(options.store, project, project.reader.variables)
    except SpecError:
        if options.records:
            raise
        return None


def inspect_inputs(
    policy: MaskingPolicy,
    tables: list[Table],
    project: Project,
    options: RunOptions,
    sql: Sequence[str] = (),
) -> bool:
    """Inspect tables on connections of their own, before any that writes. True if one is masked."""
    if policy:
        with Sources(project.source_url, project.settings(options.settings), options.frames) as own:
            own.stoppable(lambda: inspect_tables(policy, tables, own, project.source_url, sql))
    return any(map(policy.on, tables))


def finish_masking(report: Report | CleanReport, policy: MaskingPolicy, secrets: Secrets) -> None:
    """Say why more was hidden than the masks name, and drop SQL that spells what is hidden."""
    report.notes += map(secrets.hide, policy.notes)
    if report.statements and (policy.hides_names or policy.has_values_in_sql):
        report.statements = ["-- The SQL is withheld, as it may hold masked values."]
    report.statements = [secrets.hide(sql) for sql in report.statements]
