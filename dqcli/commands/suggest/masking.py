"""Loads the masking policy for a draft, from `./tasks.yaml` and the store."""

from dqcli.commands.run.policy_builder import load_policy
from dqcli.config.common_keys import DEFAULT_STORE, DEFAULT_TASKS, find_store
from dqcli.config.variables import UnsetVariable, Variables
from dqcli.masking.policy import MaskingPolicy
from dqcli.model.errors import SpecError
from dqcli.store.masks import masks_in_file


def policy_for_draft(store: str | None, variables: Variables) -> MaskingPolicy:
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
