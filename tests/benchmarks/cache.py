"""Where the peers' environments, the generated data and the expected answers are kept."""

import hashlib
import os
from pathlib import Path

FOLDER = Path(os.environ.get("DQ_BENCH_DIR") or Path(__file__).parents[2] / ".bench").resolve()


def location(name, recipe):
    """A path that changes with the text that says how its content is made, so none goes stale."""
    FOLDER.mkdir(parents=True, exist_ok=True)
    digest = hashlib.sha256(recipe.encode()).hexdigest()[:8]
    return FOLDER / Path(name).with_stem(f"{Path(name).stem}_{digest}")


def cached(name, recipe, write):
    """The file for a recipe, made by `write(path)` if absent. It appears only once it is whole."""
    path = location(name, recipe)
    if not path.exists():
        draft = path.with_name(f"draft_{os.getpid()}_{path.name}")
        try:
            write(draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return path
