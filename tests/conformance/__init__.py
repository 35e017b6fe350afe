"""One suite that holds every engine equal to an oracle, or to a refusal that says why."""
