"""Plants a secret in masked columns, and searches every output of every command for it."""

import re
import shutil
from typing import NamedTuple

import pytest

import dqcli
from dqcli.cli.group import dq

SECRET = re.compile(r"zelda|9,?17,?0\d\d", re.IGNORECASE)
HARMLESS = "Lyon"
HEADER = "id,label,total,city\n"
ROWS = [
    *((n, "zelda", 917001 + n, HARMLESS) for n in range(1, 9)),
    (9, " Zelda", 917050, HARMLESS),
    (9, "zelda-unknown", 917051, "Paris"),
]
PAGES = "--html out/page.html --junit out/junit.xml"
# Each command with the ways to call it. One that reads no data and no store has none.
CALLS = {
    "compare": [f"raw refined -v {PAGES}", "raw refined --batch old --format json"],
    "history": [
        "-v --html out/page.html",
        "--format json",
        "--merge -v --html out/page.html",
        "--merge --format json --batch old",
        "Every.nothing",
    ],
    "report": [
        "--html out/page.html",
        "--html out/page.html --batch old --tag raw",
        "--html out/page.html --until 2026-01-02",
    ],
    "run": [
        f"-v --failures out/rows {PAGES} --batch new",
        "--format json --batch new",
        "--dry-run",
    ],
    "suggest": ["{table}", "{table} --clean"],
    "clean": [f"-v --replace {PAGES}", "--replace --format json", "--dry-run"],
    "prepare": [f"-v {PAGES}", "--format json", "--dry-run"],
    "init": [],
    "schema": [],
}


class Scenario(NamedTuple):
    """`masked` has the masks, on `label` and `total`, and the other files read `table`."""

    masked: str = "t.csv"
    table: str = "t.csv"
    label: str = "label"
    total: str = "total"
    header: str = HEADER
    views: str = ""
    # Whether the masks match no column, and so hide all.
    is_closed: bool = False


VIEWS = """
    CREATE VIEW a AS SELECT id, label AS e, total, city FROM t;
    CREATE VIEW b(id, contact, code, city) AS SELECT id, e || '', total + 0, city FROM a"""
SCENARIOS = {
    "another task file": Scenario(),
    "a view of a view": Scenario("t", "b", "contact", "code", views=VIEWS),
    "the table of a view": Scenario(
        "v", "t", views="CREATE VIEW v AS SELECT lower(label) AS label, total FROM t"
    ),
    "renamed upstream": Scenario(label="caption", header="id,caption,total,city\n", is_closed=True),
    "no header": Scenario(header="", is_closed=True),
}


def write_project(folder, scenario, hook):
    table, label, total = scenario.table, scenario.label, scenario.total
    folder.write("t.csv", scenario.header + "".join("{},{},{},{}\n".format(*row) for row in ROWS))
    values = ", ".join(map(repr, ROWS))
    folder.sqlite(
        "c.db",
        f"CREATE TABLE t(id int, label text, total int, city text); INSERT INTO t VALUES {values}; {scenario.views}",
    )
    head = f"sources: {{db: 'sqlite:///c.db'}}\nnotify: {{error: '{hook.url}', warning: '{hook.url}'}}\n"
    folder.tasks(
        head
        + f"defaults: {{definition: {{table: {table}}}, execution: [{{tag: raw}}, {{tag: refined}}]}}\n"
        "comparisons: [{testId: Total, tags: [raw, refined], expect: {max: increasing}}]",
        Every="column: '*', method: text, pattern: '[A-Z].*'",
        Keys="column: id, method: unique",
        Total=f"column: {total}, method: amount | expect: {{max: {{at_most: 5}}}}",
        Watched=f"column: {total}, method: amount | expect: {{mean: {{max_change: 0}}}}",
        Codes=f"column: {label}, method: code | expect: {{drift: {{at_most: 0}}}}",
        Segments=f"column: id, method: amount, by: [{label}] | expect: {{min: {{above: 100}}}}",
        Query=f"method: sql, query: 'SELECT max({total}) FROM T' | expect: {{value: 0}}",
        Raises=f"method: rule, holds: \"json_extract('{{}}', '$' || {label} || '[') = 1\"",
        Columns="method: schema, columns: {id: any} | expect: {extra: 0, changed: 0}",
        Absent="column: labe, method: complete",
    )
    folder.write(
        "clean.yaml",
        f"""{head}input: {table}\noutput: data/cleaned.csv\nkey: [id, {total}]
changes: out/changes.csv\nquarantine: out/rejects.csv\nplan: out/plan.yaml\nmax_quarantined: 50%
quality: [{{method: text, column: {label}, pattern: '[a-z]+'}}, {{method: text, column: 'ci*', length: [1, 4]}}]
""",
    )
    folder.write(
        "prepare.yaml",
        f"""{head}datasets:
- name: wide
  from: {table}
  steps:
  - derive: {{twice: {total} + 1, place: city}}
  - rename: {{who: {label}}}
  - clip: {{column: twice, percentiles: [10, 90]}}
  - encode: {{column: who, keep: true}}
  output: data/wide.csv
  tests: [{{method: text, column: '*'}}, {{method: schema, expect: {{extra: 0}}, alert: warning}}]
""",
    )


def add_masks(folder, scenario):
    folder.write(
        "private.yaml",
        f"sources: {{db: 'sqlite:///c.db'}}\n"
        f"tasks: [{{id: M, definition: {{table: {scenario.masked}, column: [label, total], method: complete, mask: true}}}}]",
    )
    folder.dq("run", "private.yaml", exit=3 if scenario.is_closed else 0)


def record_past(folder):
    """Two days, between which the values move."""
    for day, batch in ((1, "older"), (2, "old")):
        folder.dq("run", "--now", f"2026-01-0{day}", "--batch", batch, exit=None)
        folder.write("t.csv", folder.read("t.csv").replace("8,zelda,9170", "8,zelda-unknown,9171"))
        folder.sqlite("c.db", "UPDATE t SET label = 'zelda-unknown', total = 917099 WHERE id = 8")
    folder.dq("prepare", "--now", "2026-01-02", exit=None)


def outputs(folder, scenario, hook):
    """Yield each command with all that one call of it printed, wrote and sent."""

    def files():
        found = "".join(p.name + p.read_text() for p in folder.path.glob("out/**/*") if p.is_file())
        shutil.rmtree(folder.path / "out", ignore_errors=True)
        return found

    for command, calls in CALLS.items():
        for call in calls:
            ended = folder.dq(command, *call.format(table=scenario.table).split(), exit=None)
            assert ended.code != 2 or "nothing" in call, ended.text
            yield f"{command} {call}", ended.text + files() + "".join(hook.received)
            hook.received.clear()
    for name, report in {
        "run": dqcli.run(failures="out"),
        "compare": dqcli.compare("raw", "refined"),
        "clean": dqcli.clean(replace=True),
        "prepare": dqcli.prepare(),
    }.items():
        fields = [getattr(report, field) for field in report.__struct_fields__]
        shown = [repr(report), report._repr_html_(), report.to_pandas().to_csv(), repr(fields)]
        yield f"dqcli.{name}", "".join(shown) + files()


def leaks(text):
    """The secrets in a text, without digits that a run's id or a time has by chance."""
    text = re.sub(r"\d{8}T\d+-\w+|[0-9a-f]{12,}|\d\.\d{6,}|\d, \d{6}, tz", "", text)
    return [text[max(0, f.start() - 80) : f.end() + 40] for f in SECRET.finditer(text)][:3]


def test_every_command_is_searched():
    assert set(CALLS) == set(dq.commands)


def test_with_no_mask_the_search_finds_the_secret_everywhere(folder, hook):
    write_project(folder, Scenario(), hook)
    record_past(folder)
    leaking = {call.split()[0] for call, text in outputs(folder, Scenario(), hook) if leaks(text)}
    in_python = {f"dqcli.{name}" for name in ("run", "compare", "clean", "prepare")}
    assert leaking == {command for command, calls in CALLS.items() if calls} | in_python


@pytest.mark.parametrize("masked", ["from the start", "later"])
@pytest.mark.parametrize("name", SCENARIOS)
def test_no_output_shows_a_masked_value(folder, hook, name, masked):
    scenario = SCENARIOS[name]
    write_project(folder, scenario, hook)
    if masked == "later":
        hook.status = 500  # The alerts wait in the store.
        record_past(folder)
        (folder.path / ".dq/dq.log").unlink()
        add_masks(folder, scenario)
        hook.status = 200
    else:
        add_masks(folder, scenario)
        record_past(folder)
    found = dict(outputs(folder, scenario, hook))
    found["log"] = folder.read(".dq/dq.log")
    if masked == "from the start":
        found["store"] = (folder.path / ".dq/metrics.sqlite").read_bytes().decode("latin-1")
    assert {call: shown for call, text in found.items() if (shown := leaks(text))} == {}
    showing = {call.split()[0] for call, text in found.items() if HARMLESS in text}
    if scenario.is_closed:
        assert not showing
    else:
        assert showing >= {"run", "history", "report", "clean", "prepare", "log"}
