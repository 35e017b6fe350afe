import pytest
import yaml


class Draft:
    """What `dq suggest` printed, with every value read as text."""

    def __init__(self, text):
        self.text = text
        self.yaml = yaml.load(text, yaml.BaseLoader)
        self.tasks = {task["id"]: task["definition"] for task in self.yaml.get("tasks", [])}


@pytest.fixture
def draft(folder):
    """Suggest tasks, and make sure that their own data passes them."""

    def drafted(*arguments, exit=0):
        text = folder.dq("suggest", *arguments, exit=exit).out
        folder.write("draft.yaml", text.encode())
        folder.dq("run", "draft.yaml", "--strict")
        return Draft(text)

    return drafted


@pytest.fixture
def cleaned(folder):
    """Suggest a cleaning spec, and clean by it."""

    def cleaning(*arguments):
        text = folder.dq("suggest", "--clean", *arguments).out
        folder.write("clean.yaml", text.encode())
        return Draft(text), folder.json("clean")

    return cleaning
