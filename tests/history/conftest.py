from datetime import datetime, timedelta

import pytest

MONDAY = datetime(2026, 1, 5, 6)


class Days:
    """Runs of tasks.yaml on t.csv, a day apart unless told otherwise."""

    def __init__(self, folder):
        self.folder = folder
        self.now = MONDAY - timedelta(days=1)

    def results(self, lines, *arguments, exit=0, header="v", hours=24):
        self.now += timedelta(hours=hours)
        self.folder.write("t.csv", "".join(f"{line}\n" for line in [header, *lines]).encode())
        now = self.now.isoformat()
        return self.folder.json("run", "--now", now, *arguments, exit=exit)["results"]

    def run(self, lines, *arguments, **options):
        (result,) = self.results(lines, *arguments, **options)
        return result

    def rows(self, count, *arguments, **options):
        return self.run(range(count), *arguments, **options)

    def merged(self, *arguments):
        (result,) = self.folder.json("history", "--merge", *arguments)["results"]
        return result | result["metrics"]


@pytest.fixture
def days(folder):
    return Days(folder)
