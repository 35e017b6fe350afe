"""Which batch and which task files a comparison takes."""

import pytest

import dqcli

STAGES = "defaults: {definition: {table: '${batch}.csv'}, execution: [{tag: raw}, {tag: refined}]}"
AGREED = "comparisons: [{testId: N, tags: [raw, refined], expect: {count: equal}}]"
SUM = "method: amount, column: x, metrics: [sum]"


@pytest.fixture
def two_batches(folder):
    folder.write("d1.csv", "x\n1\n")
    folder.write("d2.csv", "x\n777\n777\n")
    folder.tasks(
        f"{STAGES}\n{AGREED}", N="method: size", X=SUM, R=f"{SUM} | execution: {{tag: raw}}"
    )
    folder.dq("run", "--batch", "d1")
    folder.dq("run", "--batch", "d2", "--tag", "raw")


def sums(report):
    rows = (row for row in report["unagreed"] if row["metric"] == "sum")
    return {row["id"]: (row["before"], row["after"], row["batch"]) for row in rows}


@pytest.mark.parametrize("batch", [(), ("--batch", "d1")])
def test_both_sides_are_of_one_batch(folder, two_batches, batch):
    report = folder.json("compare", "raw", "refined", *batch, "--html", "page.html")
    assert sums(report) == {"X": (1, 1, "d1"), "R": (1, None, "d1")}
    page = folder.read("page.html")
    assert "batch d1" in page and "1,554" not in page


def test_tests_whose_newest_batches_differ_say_so(folder, two_batches):
    folder.dq("run", "--batch", "d2", "--select", "N")
    shown = folder.dq("compare", "raw", "refined").out
    assert "N (batch d2)" in shown and "X (batch d1)" in shown


def test_a_baseline_that_ran_in_the_batch_is_taken_from_it(folder, two_batches):
    folder.tasks(f"{STAGES}\n{AGREED[:-2]}, within: any}}]", N="method: size")
    folder.dq("compare", "raw", "refined", "--batch", "d1", "--tasks", "tasks.yaml")


@pytest.fixture
def files(folder):
    folder.write("one.csv", "x\n1\n")
    folder.write("two.csv", "x\n1\n2\n")
    for name, refined in (("bad", "two"), ("good", "one")):
        stages = f"[{{tag: raw, table: one.csv}}, {{tag: refined, table: {refined}.csv}}]"
        head = f"name: {name}\nstore: {name}.sqlite\n{AGREED}"
        folder.tasks(head, N=f"method: size | execution: {stages}").rename(f"{name}.yaml")
    return ["--tasks", "bad.yaml", "--tasks", "good.yaml", "--tasks", "./good.yaml"]


def statuses(folder, *arguments):
    found = folder.json("compare", "raw", "refined", *arguments, exit=None)["comparisons"]
    return [(each["suite"], each["status"]) for each in found]


@pytest.mark.parametrize("store", [(), ("--store", "both.sqlite")])
def test_every_task_file_counts(folder, files, store):
    folder.dq("run", "bad.yaml", "good.yaml", *store, exit=0)
    assert statuses(folder, *files, *store) == [("bad", "fail"), ("good", "pass")]
    assert statuses(folder, *files, *store, "--suite", "good") == [("good", "pass")]
    report = dqcli.compare("raw", "refined", tasks=files[1::2], store=store[1] if store else None)
    assert [found.status for found in report.comparisons] == ["fail", "pass"]


def test_a_file_that_never_ran_does_not_pass_on_anothers_results(folder, files):
    folder.dq("run", "good.yaml", "--store", "s.sqlite")
    assert statuses(folder, *files, "--store", "s.sqlite") == [("bad", "error"), ("good", "pass")]


def test_two_files_of_agreements_on_one_suite_both_count(folder, files):
    folder.dq("run", "bad.yaml")
    for name, relation in (("a", "equal"), ("b", "increasing")):
        folder.write(f"{name}.yaml", AGREED.replace("equal", relation))
    given = ("--tasks", "a.yaml", "--tasks", "b.yaml", "--store", "bad.sqlite")
    assert statuses(folder, *given) == [("bad", "fail"), ("bad", "pass")]


@pytest.mark.parametrize(
    ("command", "option"),
    [
        ("run", "--tag"),
        ("run", "--junit"),
        ("compare raw refined", "--batch"),
        ("history", "--suite"),
        ("clean", "--apply"),
        ("suggest", "--source"),
    ],
)
def test_a_second_value_for_an_option_is_never_dropped(folder, command, option):
    said = folder.dq(*command.split(), option, "a", option, "b", exit=2).err
    assert f"{option} takes one value" in said
