"""Runs `dq suggest`: profiles each table, then drafts a task file or a cleaning spec."""

from dqcli.commands.run.policy_builder import load_policy
from dqcli.commands.suggest.clean_spec import cleaning_spec
from dqcli.commands.suggest.foreign_keys import foreign_keys
from dqcli.commands.suggest.table_profile import TableProfile, profile
from dqcli.commands.suggest.table_selection import DraftSource, SuggestOptions
from dqcli.commands.suggest.task_file import task_file
from dqcli.config.project import DEFAULT_TASKS
from dqcli.config.store_location import DEFAULT_STORE, find_store
from dqcli.config.variables import UnsetVariable, Variables
from dqcli.io.sources.open_sources import Sources
from dqcli.masking.inspection import inspect_tables
from dqcli.masking.policy import MaskingPolicy
from dqcli.model.errors import MeasureError, SpecError
from dqcli.store.masks import masks_in_file


def suggest(options: SuggestOptions) -> tuple[str, list[str]]:
    """Return the draft's text, and the reasons why any table or column was left out."""
    variables = Variables(options.variables)
    origin = DraftSource(options, variables)
    policy = _masking_policy(options.store, variables)
    try:
        with Sources(lambda _: origin.url, options.settings) as sources:
            text, problems = sources.stoppable(lambda: _draft(options, origin, sources, policy))
    except MeasureError as error:
        raise MeasureError(variables.secrets.hide(error.redacted)) from None
    return text, [variables.secrets.hide(problem) for problem in problems]


def _draft(
    options: SuggestOptions, origin: DraftSource, sources: Sources, policy: MaskingPolicy
) -> tuple[str, list[str]]:
    tables = origin.tables(sources)
    if options.clean and len(tables) > 1:
        raise SpecError("A cleaning spec is for one table. Name it.")
    profiles: list[TableProfile] = []
    problems = [*policy.unreadable_stores.values(), *policy.notes]
    inspect_tables(policy, tables, sources, lambda _: origin.url)
    for done, table in enumerate(tables):
        options.progress(done, len(tables))
        try:
            profiles.append(profile(table, sources, policy))
        except MeasureError as error:
            if len(tables) == 1:
                raise
            problems.append(f"{table} is left out. {error.redacted}")
    if not profiles:
        raise MeasureError(problems[0])
    problems += [problem for each in profiles for problem in each.problems()]
    if options.clean:
        return cleaning_spec(profiles[0], origin.declaration(), sources), problems
    return task_file(profiles, foreign_keys(profiles, sources), origin.declaration()), problems


def _masking_policy(store: str | None, variables: Variables) -> MaskingPolicy:
    """Load the masks of the store and of `./tasks.yaml`."""
    try:
        policy = load_policy({find_store(store, None, variables): []})
    except UnsetVariable:
        raise
    except SpecError:
        if store is not None:
            raise
        # The draft may be on its way into tasks.yaml, which the shell has emptied.
        policy = load_policy({DEFAULT_STORE: []})
    policy.add(*masks_in_file(DEFAULT_TASKS) or ())
    return policy
