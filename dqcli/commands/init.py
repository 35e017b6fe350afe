"""Writes the example project of `dq init`, with each file under its command's default name."""

import os
from contextlib import ExitStack
from pathlib import Path

from dqcli.model.errors import DqError, SpecError

_PACKAGE = Path(__file__).parents[1]
# A wheel has the checkout's `tasks/` and `sample_data/` in this folder.
_EXAMPLE_ROOT = _PACKAGE / "example" if (_PACKAGE / "example/tasks").is_dir() else _PACKAGE.parent
_RENAMES = {"tasks/claims.yaml": "tasks.yaml", "tasks/": "", "../": ""}


def write_example(folder: Path) -> list[str]:
    """Write the example's missing files, all or none, and return the names of all its files."""
    files = _files()
    try:
        missing = {
            name: data for name, data in files.items() if not _has_content(folder / name, data)
        }
        if taken := [str(folder / name) for name in missing if os.path.lexists(folder / name)]:
            raise SpecError(
                f"The example would overwrite {', '.join(taken)}. "
                f"Give it a folder of its own: dq init {folder / 'example'}"
            )
        _create({folder / name: data for name, data in missing.items()})
    except OSError as error:
        raise DqError(f"Cannot write the example in {folder}: {error.strerror}.") from None
    return list(files)


def _files() -> dict[str, bytes]:
    specs = {
        _renamed(f"tasks/{path.name}"): _renamed(path.read_text(encoding="utf-8")).encode()
        for path in sorted(_EXAMPLE_ROOT.glob("tasks/*.yaml"))
    }
    tables = sorted(_EXAMPLE_ROOT.glob("sample_data/*.csv"))
    return specs | {f"sample_data/{path.name}": path.read_bytes() for path in tables}


def _renamed(text: str) -> str:
    for old, new in _RENAMES.items():
        text = text.replace(old, new)
    return text


def _has_content(path: Path, data: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data


def _create(files: dict[Path, bytes]) -> None:
    with ExitStack() as undo:
        for path, data in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                undo.callback(path.unlink)
                file.write(data)
        undo.pop_all()
