"""The file formats by suffix. Asking about a name imports no reader."""

from dqcli.io.formats.base import FileFormat
from dqcli.plugins import Registry


def _text(suffix: str, format: str) -> dict[str, str]:
    """Register a text format, which may also be gzipped."""
    return {suffix: format, f"{suffix}.gz": format}


FORMATS: Registry[type[FileFormat]] = Registry(
    "dqcli.formats",
    FileFormat,
    {
        **_text("csv", "dqcli.io.formats.delimited.format:Csv"),
        **_text("txt", "dqcli.io.formats.delimited.format:Csv"),
        **_text("tsv", "dqcli.io.formats.delimited.format:Tsv"),
        **_text("json", "dqcli.io.formats.json_records:Json"),
        **_text("jsonl", "dqcli.io.formats.json_records:JsonLines"),
        "parquet": "dqcli.io.formats.parquet:Parquet",
        "xlsx": "dqcli.io.formats.excel.format:Excel",
    },
)


def suffix_of(name: str) -> str | None:
    """Return the registered suffix that a name ends in, such as `csv.gz`, or None."""
    _, *parts = name.lower().split(".")
    suffix = ".".join(parts[-2 if parts[-1:] == ["gz"] else -1 :])
    return suffix if suffix and suffix in FORMATS else None


def names_a_file(name: str) -> bool:
    """Tell whether a table's name is that of a file or a glob."""
    return suffix_of(name) is not None


def format_of(name: str) -> FileFormat:
    """Return a file's format. A report may have any name, and is then CSV."""
    return FORMATS[suffix_of(name) or "csv"]()
