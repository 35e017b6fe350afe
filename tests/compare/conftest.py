import pytest


class Pipeline:
    """Two stages in two files, under one test and one agreement."""

    def __init__(self, folder):
        self.folder = folder

    def declare(
        self,
        terms="expect: {count: equal}",
        *,
        method="amount",
        raw="",
        refined="",
        head="",
        test="A",
    ):
        stages = f"[{{tag: raw, table: raw.csv, {raw}}}, {{tag: refined, {refined}}}]"
        self.folder.tasks(
            f"{head}\ncomparisons: [{{testId: '{test}', tags: [raw, refined], {terms}}}]",
            A=f"table: refined.csv, column: v, method: {method} | execution: {stages}",
        )

    def fill(self, raw, refined):
        for name, cells in (("raw", raw), ("refined", refined)):
            self.folder.write(
                f"{name}.csv", "id,v\n" + "".join(f"{n},{v}\n" for n, v in enumerate(cells))
            )

    def run(self, raw, refined, *arguments):
        self.fill(raw, refined)
        self.folder.dq("run", *arguments, exit=None)

    def compare(self, *arguments, exit=None):
        return self.folder.json("compare", "raw", "refined", *arguments, exit=exit)["comparisons"]


@pytest.fixture
def pipeline(folder):
    return Pipeline(folder)
