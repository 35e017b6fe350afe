"""`dq suggest`: a first task file or cleaning spec, from the data as it is."""

from dqcli.checks.policy import Policy
from dqcli.engine.inspection import inspect_tables
from dqcli.engine.sources import Sources
from dqcli.model.errors import MeasureError, SpecError
from dqcli.spec.variables import Variables
from dqcli.suggest.cleaning import cleaning_spec
from dqcli.suggest.masking import policy_for_draft
from dqcli.suggest.origin import Origin, Request
from dqcli.suggest.probe import Probe
from dqcli.suggest.profile import Profile, profile
from dqcli.suggest.references import references
from dqcli.suggest.tasks import task_file

__all__ = ["Request", "suggest"]


def suggest(request: Request) -> tuple[str, list[str]]:
    """The file's text, and why any table or column had to be left out of it."""
    variables = Variables(request.variables)
    origin = Origin(request, variables)
    policy = policy_for_draft(request.store, variables)
    try:
        with Sources(lambda _: origin.url, request.settings) as sources:
            text, problems = sources.stoppable(lambda: _drafted(request, origin, sources, policy))
    except MeasureError as error:
        raise MeasureError(variables.secrets.hide(error.discreet)) from None
    return text, [variables.secrets.hide(problem) for problem in problems]


def _drafted(
    request: Request, origin: Origin, sources: Sources, policy: Policy
) -> tuple[str, list[str]]:
    tables, probe = origin.tables(sources), Probe(sources)
    if request.cleans and len(tables) > 1:
        raise SpecError("A cleaning spec is for one table. Name it.")
    profiles: list[Profile] = []
    problems = [*policy.unreadable_stores.values(), *policy.notes]
    inspect_tables(policy, tables, sources, lambda _: origin.url)
    for done, table in enumerate(tables):
        request.progress(done, len(tables))
        try:
            profiles.append(profile(table, probe, policy))
        except MeasureError as error:
            if len(tables) == 1:
                raise
            problems.append(f"{table} is left out. {error.discreet}")
    if not profiles:
        raise MeasureError(problems[0])
    problems += [problem for each in profiles for problem in each.problems()]
    if request.cleans:
        return cleaning_spec(profiles[0], origin.sources(), probe), problems
    return task_file(profiles, references(profiles, probe), origin.sources()), problems
