"""The sample pipeline, laid out so that each command finds its file under the default name."""

import os
from contextlib import ExitStack
from pathlib import Path

from dqcli.model.errors import DqError, SpecError

_PACKAGE = Path(__file__).parents[1]
# A wheel has the checkout's `tasks/` and `sample_data/` in this folder.
_HOME = _PACKAGE / "example" if (_PACKAGE / "example/tasks").is_dir() else _PACKAGE.parent
_MOVES = {"tasks/claims.yaml": "tasks.yaml", "tasks/": "", "../": ""}


def write_example(folder: Path) -> list[str]:
    """Write every file that is missing, or none. Gives the names of all the example's files."""
    files = _files()
    try:
        missing = {name: data for name, data in files.items() if not _holds(folder / name, data)}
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
        _moved(f"tasks/{path.name}"): _moved(path.read_text(encoding="utf-8")).encode()
        for path in sorted(_HOME.glob("tasks/*.yaml"))
    }
    tables = sorted(_HOME.glob("sample_data/*.csv"))
    return specs | {f"sample_data/{path.name}": path.read_bytes() for path in tables}


def _moved(text: str) -> str:
    for old, new in _MOVES.items():
        text = text.replace(old, new)
    return text


def _holds(path: Path, data: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data


def _create(files: dict[Path, bytes]) -> None:
    with ExitStack() as undo:
        for path, data in files.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                undo.callback(path.unlink)
                file.write(data)
        undo.pop_all()
