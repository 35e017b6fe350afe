"""A progress bar that appears only at a terminal, and only once the work has taken a while."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from dqcli.model.display import printable

_DELAY_SECONDS = 0.7


@contextmanager
def progress_bar(label: str, *, wanted: bool = True) -> Iterator[Callable[..., None]]:
    """Yield a callback that takes the steps done, their total and a description."""
    state: dict[str, Any] = {}
    finished = threading.Event()

    def show() -> None:
        if finished.wait(_DELAY_SECONDS):
            return
        from rich import console, progress

        doing = progress.TextColumn("{task.description}", markup=False)
        meters = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeElapsedColumn())
        stderr = console.Console(stderr=True)
        with progress.Progress(doing, *meters, console=stderr, transient=True) as bar:
            task = bar.add_task(label, total=None)
            while not finished.wait(0.1):
                bar.update(task, **state)

    thread = threading.Thread(target=show, daemon=True)
    if wanted and sys.stderr is not None and sys.stderr.isatty():
        thread.start()
    try:
        yield lambda done, total, doing=label: state.update(
            completed=done, total=total, description=printable(doing)
        )
    finally:
        finished.set()
        if thread.is_alive():
            thread.join()
