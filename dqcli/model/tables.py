"""A table's location and file options, and the matching of column names."""

from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase
from glob import escape
from typing import Annotated, Literal

from msgspec import Struct, field

from dqcli.model.errors import MeasureError, suggestion
from dqcli.model.yaml_keys import doc

TypeName = Literal["number", "text", "date", "timestamp", "boolean"]


class FileOptions(Struct, frozen=True):
    """How a file is written. What is not given is found from the file."""

    delimiter: Annotated[str | None, doc("The character between cells.")] = None
    encoding: Annotated[str | None, doc("The text encoding, such as cp1252.")] = None
    decimal: Annotated[str | None, doc("The decimal mark: '.' or ','.")] = None
    thousands: Annotated[str | None, doc("The mark between thousands.")] = None
    dates: Annotated[tuple[str, ...], doc("strptime formats, such as '%d/%m/%Y'.")] = ()
    nulls: Annotated[tuple[str, ...], doc("Words that mean NULL, as an empty cell does.")] = ()
    skip: Annotated[int | None, doc("The number of lines above the header.", ge=0)] = None
    sheet: Annotated[str | None, doc("The sheet of a workbook.")] = None
    types: Annotated[dict[str, TypeName], doc("Columns' types in SQL.")] = field(
        default_factory=dict
    )

    def __hash__(self) -> int:
        return hash((self.delimiter, self.dates, self.nulls, self.skip, self.sheet))


class Table(Struct, frozen=True):
    """A table of a source, or, with no `source`, a file or glob below `folder`."""

    name: str
    source: str | None = None
    database: str | None = None
    folder: str = ""
    file: FileOptions = FileOptions()

    def __str__(self) -> str:
        return f"{self.database}.{self.name}" if self.database else self.name


def fold_name(name: str) -> str:
    """Normalize a name's case and outer spaces."""
    return name.strip().casefold()


def column_names(header: Sequence[str]) -> list[str]:
    """Make a distinct name for each cell of a header.

    Every copy of a repeated name is numbered, so that no test picks one of them by chance.
    """
    typed = [cell.strip() for cell in header]
    repeats, seen = Counter(typed), Counter[str]()
    taken, names = set(typed), []
    for position, name in enumerate(typed, 1):
        if not name or repeats[name] > 1:
            seen[name] += 1
            name = f"{name}_{seen[name]}" if name else f"column{position}"
            while name in taken:
                name += "_"
            taken.add(name)
        names.append(name)
    return names


def column_or_none(wanted: str, names: Sequence[str]) -> str | None:
    """Find the column of that name, or else the only one that differs in case or outer spaces."""
    if wanted in names:
        return wanted
    near = [name for name in names if fold_name(name) == fold_name(wanted)]
    if len(near) > 1:
        choices = " or ".join(f"'{name}'" for name in near)
        raise MeasureError(f"Column '{wanted}' could be {choices}. Type its exact name.")
    return near[0] if near else None


def find_column(wanted: str, names: Sequence[str]) -> str:
    if (found := column_or_none(wanted, names)) is None:
        raise _missing_column(f"There is no column '{wanted}'.", wanted, names)
    return found


def matches(pattern: str, name: str) -> bool:
    """Whether the name fits a pattern in which only `*` is special."""
    return fnmatchcase(name, "*".join(map(escape, pattern.split("*"))))


def match_columns(pattern: str, names: Sequence[str]) -> list[str]:
    """Return the columns that a name or a `*` pattern matches. Raise if there are none."""
    if "*" not in pattern or pattern in names:
        return [find_column(pattern, names)]
    if found := [name for name in names if matches(fold_name(pattern), fold_name(name))]:
        return found
    raise _missing_column(f"No column matches '{pattern}'.", pattern, names)


def _missing_column(message: str, wanted: str, names: Sequence[str]) -> MeasureError:
    # The "names" of a file that lacks its header are data.
    return MeasureError(message + suggestion(wanted, names), redacted=message)
