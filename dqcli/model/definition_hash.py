"""Fingerprints of a test's definition, which show when its results stop being comparable."""

from hashlib import sha256
from typing import NamedTuple

from dqcli.model.json_codec import typed_json


class Definition(NamedTuple):
    """Digests of three parts of a test. The parts themselves may be long or hold secrets."""

    # The method, its columns or SQL, and the kind of load: what the numbers mean.
    measure: str = ""
    # The method's other keys, such as a range or the allowed codes.
    rules: str = ""
    # The table and the condition, which may well differ from batch to batch.
    scope: str = ""
    # The names of the variables that were filled into it, and their values. Empty if unknown.
    variable_names: str = ""
    variable_values: str = ""

    def merges_with(self, other: "Definition") -> bool:
        return (self.measure, self.rules) == (other.measure, other.rules)


def digest(part: object) -> str:
    return sha256(typed_json(part).encode()).hexdigest()[:12]
