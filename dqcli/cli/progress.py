"""A progress bar that appears only at a terminal, and only once the work has taken a while."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from dqcli.model.display import printable

_PATIENCE_SECONDS = 0.7


@contextmanager
def progress_bar(label: str, *, wanted: bool = True) -> Iterator[Callable[..., None]]:
    """Gives a function to be told how many steps are done, of how many, and what is going on."""
    state: dict[str, Any] = {}
    finished = threading.Event()

    def show() -> None:
        if finished.wait(_PATIENCE_SECONDS):
            return
        from rich.console import Console
        from rich.progress import (
            BarColumn,
            MofNCompleteColumn,
            Progress,
            TextColumn,
            TimeElapsedColumn,
        )

        doing = TextColumn("{task.description}", markup=False)
        columns = (doing, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(label, total=None)
            while not finished.wait(0.1):
                bar.update(task, **state)

    painter = threading.Thread(target=show, daemon=True)
    if wanted and sys.stderr is not None and sys.stderr.isatty():
        painter.start()
    try:
        yield lambda done, total, doing=label: state.update(
            completed=done, total=total, description=printable(doing)
        )
    finally:
        finished.set()
        if painter.is_alive():
            painter.join()
