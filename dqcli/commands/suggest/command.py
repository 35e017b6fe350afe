"""Runs `dq suggest`: profiles each table, then drafts a task file or a cleaning spec."""

from dqcli.commands.suggest.clean_spec import cleaning_spec
from dqcli.commands.suggest.foreign_keys import references
from dqcli.commands.suggest.masking import policy_for_draft
from dqcli.commands.suggest.table_profile import TableProfile, profile
from dqcli.commands.suggest.table_selection import DraftSource, SuggestOptions
from dqcli.commands.suggest.task_file import task_file
from dqcli.commands.suggest.trial_run import Probe
from dqcli.config.variables import Variables
from dqcli.io.sources.open_sources import Sources
from dqcli.masking.inspection import inspect_tables
from dqcli.masking.policy import MaskingPolicy
from dqcli.model.errors import MeasureError, SpecError


def suggest(request: SuggestOptions) -> tuple[str, list[str]]:
    """Return the draft's text, and the reasons why any table or column was left out."""
    variables = Variables(request.variables)
    origin = DraftSource(request, variables)
    policy = policy_for_draft(request.store, variables)
    try:
        with Sources(lambda _: origin.url, request.settings) as sources:
            text, problems = sources.stoppable(lambda: _draft(request, origin, sources, policy))
    except MeasureError as error:
        raise MeasureError(variables.secrets.hide(error.redacted)) from None
    return text, [variables.secrets.hide(problem) for problem in problems]


def _draft(
    request: SuggestOptions, origin: DraftSource, sources: Sources, policy: MaskingPolicy
) -> tuple[str, list[str]]:
    tables, probe = origin.tables(sources), Probe(sources)
    if request.cleans and len(tables) > 1:
        raise SpecError("A cleaning spec is for one table. Name it.")
    profiles: list[TableProfile] = []
    problems = [*policy.unreadable_stores.values(), *policy.notes]
    inspect_tables(policy, tables, sources, lambda _: origin.url)
    for done, table in enumerate(tables):
        request.progress(done, len(tables))
        try:
            profiles.append(profile(table, probe, policy))
        except MeasureError as error:
            if len(tables) == 1:
                raise
            problems.append(f"{table} is left out. {error.redacted}")
    if not profiles:
        raise MeasureError(problems[0])
    problems += [problem for each in profiles for problem in each.problems()]
    if request.cleans:
        return cleaning_spec(profiles[0], origin.sources(), probe), problems
    return task_file(profiles, references(profiles, probe), origin.sources()), problems
