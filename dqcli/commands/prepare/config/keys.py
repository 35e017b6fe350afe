"""The YAML keys of a preparation file, and the reading of a step from its keys."""

from typing import Annotated

from msgspec import Struct, field

from dqcli.commands.prepare.step_base import Input, Step
from dqcli.commands.prepare.steps.registry import STEPS
from dqcli.config.common_keys import CommonKeys
from dqcli.config.reader import NodeReader
from dqcli.config.type_hints import keys_of
from dqcli.config.yaml_nodes import Node
from dqcli.model.errors import suggestion
from dqcli.model.yaml_keys import InvalidKey, doc

# Groups of synonyms. A step that has one of them as a key accepts the others for it.
_SYNONYMS = (
    ("column", "columns"),
    ("table", "tables", "with"),
    ("key", "keys", "on"),
    ("method", "model"),
    ("type", "how"),
    ("as", "name"),
    ("values", "map"),
    ("else", "default"),
    ("size", "share"),
    ("fan_out", "fanout"),
)


class OutputKeys(Struct, frozen=True, kw_only=True):
    """Where a data set is kept."""

    table: Annotated[str | None, doc("A table, or a file.")] = None
    view: Annotated[str | None, doc("A view, which computes its rows whenever it is read.")] = None
    file: Annotated[str | None, doc("A file: .csv, .tsv, .json, .jsonl, .parquet or .xlsx.")] = None
    source: Annotated[str | None, doc("One of `sources`; needless where there is just one.")] = None
    database: Annotated[str | None, doc("The schema.")] = None

    def __post_init__(self) -> None:
        if sum(map(bool, (self.table, self.view, self.file))) != 1:
            raise InvalidKey("view", "An output is one 'table', 'view' or 'file'.")


class DatasetKeys(Struct, frozen=True, kw_only=True):
    """A table, made in steps."""

    name: Annotated[str, doc("What other data sets call it.")]
    description: Annotated[str | None, doc("What it is for.")] = None
    start: Annotated[Input, doc("A table, a file or another data set.")] = field(name="from")
    source: Annotated[str | None, doc("The source of its tables that name none.")] = None
    database: Annotated[str | None, doc("The schema of its tables that name none.")] = None
    steps: Annotated[Node | None, doc("What is done to the rows, in order.")] = None
    like: Annotated[str | None, doc("A data set whose categories and means it uses.")] = None
    tests: Annotated[Node | None, doc("What must hold before anything is published.")] = None
    output: Annotated[str | OutputKeys | None, doc("Where it is kept, if anywhere.")] = None


class FileKeys(CommonKeys, frozen=True, kw_only=True):
    """A preparation file for `dq prepare`."""

    datasets: Annotated[Node, doc("The tables to make.")]


def synonyms(step: type[Step]) -> dict[str, str]:
    """Map the accepted synonyms to a step's own keys."""
    known = keys_of(step)
    pairs = ((word, key) for words in _SYNONYMS for key in words for word in words)
    return {word: key for word, key in pairs if key in known and word not in known}


def read_step(node: Node, reader: NodeReader) -> Step:
    entries = {node.value: Node(None, node.position)} if isinstance(node.value, str) else node.value
    if not isinstance(entries, dict) or len(entries) != 1:
        raise node.mistake(
            "A step is one name with its keys indented below it, such as '- where: amount > 0'."
        )
    ((name, body),) = entries.items()
    if name not in STEPS:
        raise body.mistake(f"There is no step '{name}'.{suggestion(name, STEPS, most=30)}")
    step, what = STEPS[name], f"The step '{name}'"
    if not step.is_always_short and isinstance(body.value, dict):
        renamed = {word: key for word, key in synonyms(step).items() if key not in body.value}
        body = Node({renamed.get(key, key): v for key, v in body.value.items()}, body.position)
    return reader.struct(step.expand(body), step, what)
