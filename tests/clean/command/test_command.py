"""Reports, guards, plans and records."""

import json

import jsonschema
import pytest
import yaml

import dqcli
from tests.clean.command.places import (
    CLEAN,
    DEPENDENCY,
    DIRTY,
    TOWNS,
    csv_of,
    mapping,
    spec,
    visible,
)

REPORTS = {"changes": "changes.csv", "quarantine": "rejects.csv", "plan": "plan.yaml"}


@pytest.fixture
def dirty(folder):
    folder.write("in.csv", csv_of(DIRTY))
    return folder


def test_the_change_log_names_rows_by_key_or_number(dirty):
    spec(dirty, changes="changes.csv")
    dirty.dq("clean")
    first, second = dirty.rows("changes.csv")
    assert list(first) == ["row", "column", "old", "new", "operator", "reason"]
    assert list(second.values())[:5] == ["16", "city", "", "Tulsa", "dependency"]
    assert first["reason"] and second["reason"]
    spec(dirty, changes="changes.csv", key="[id, note]")
    dirty.dq("clean")
    assert [change["row"] for change in dirty.rows("changes.csv")] == ["14, 1.50", "15, 1.50"]


def test_the_path_of_a_report_may_have_backslashes(dirty):
    spec(dirty, changes=r"'logs\changes.csv'")
    assert dirty.json("clean")["written"] == ["out.csv", "logs/changes.csv"]


def test_a_group_of_repairs_needs_its_cells(dirty):
    spec(dirty)
    dirty.write("plan.yaml", "repairs: [{column: city}]")
    assert "needs 'cells'" in dirty.dq("clean", "--apply", "plan.yaml", exit=2).err


def test_reports_are_inert_and_the_data_is_not_touched(folder):
    folder.write("in.csv", "a,=b\n=1+1,@x\n-5,\x1b[2J\n")
    terms = "{method: text, column: a}", "{method: rule, holds: a <> '+2+2'}"
    spec(folder, *terms, max_quarantined="50%", **REPORTS)
    folder.write("plan.yaml", "repairs: [{column: a, cells: [{old: =1+1, new: +2+2}]}]")
    assert "\x1b" not in folder.dq("clean", "--apply", "plan.yaml").text
    assert [folder.rows("changes.csv")[0][n] for n in ("old", "new")] == ["'=1+1", "'+2+2"]
    assert folder.read("rejects.csv").startswith("a,'=b,reason,row\n'+2+2,'@x,")
    assert folder.read("out.csv") == "a,=b\n-5,\x1b[2J\n"


@pytest.mark.parametrize("masked", ["city", "zip"])
def test_masked_values_are_in_the_output_alone(dirty, masked):
    terms = DEPENDENCY, f"{{method: text, column: {masked}, mask: true}}"
    rule = "{method: rule, holds: id <> 3, expect: {violations: 0}}"
    spec(dirty, *terms, rule, protect="id", max_quarantined="20%", **REPORTS)
    printed = dirty.dq("clean", "--dry-run").text + dirty.dq("clean", "--format", "json").text
    printed += dirty.dq("clean", "--junit", "junit.xml", "--html", "page.html").text
    files = (
        p for p in dirty.path.rglob("*") if p.is_file() and p.name not in ("in.csv", "out.csv")
    )
    outputs = [printed.encode(), *(path.read_bytes() for path in files)]
    secrets = {"city": [b"Holtsvil", b"Tulsa"], "zip": [b"00501", b"74103"]}[masked]
    assert not any(secret in output for secret in secrets for output in outputs)
    assert "lacks 2 repairs" in dirty.dq("clean", "--apply", "plan.yaml").err


def test_a_term_may_refer_to_another_column_of_the_input(folder):
    folder.write("in.csv", "id,boss\n1,\n2,1\n3,1\n4,99\n5,2\n")
    term = "{method: reference, column: boss, references: {table: in.csv, column: ID}, %s}"
    spec(folder, term % "expect: {orphans: 1}", operators="[]")
    assert folder.json("clean")["status"] == "pass"
    keys = {"quarantine": "rejects.csv", "max_quarantined": "20%", "operators": "[]"}
    spec(folder, term % "expect: {orphans: 0}", **keys)
    assert folder.json("clean")["status"] == "pass"
    assert folder.read("out.csv") == "id,boss\n1,\n2,1\n3,1\n5,2\n"


def test_quarantine_takes_what_dq_run_would_count(folder):
    folder.write("known.csv", "k\na\nb\n")
    rows = ["1,5,a", "2,500,a", "3,x,b", "4,6,zzzzzz", "5,7,", "6,8,a", "6,9,b", "7,3,b"]
    folder.write("in.csv", "id,n,k\n" + "\n".join(rows))
    terms = (
        "{method: range, column: n, range: [0, 100]}",
        "{method: reference, column: k, references: {table: known.csv, column: k}}",
        "{method: complete, column: k}",
        "{method: unique, column: id}",
        "{method: singletons, column: n}",
        "{method: sql, query: SELECT count(*) FROM T}",
    )
    spec(folder, *terms, quarantine="rejects.csv", max_quarantined="80%", operators="[]")
    assert folder.json("clean")["quarantined"] == 6
    assert [(row["row"], row["reason"]) for row in folder.rows("rejects.csv")] == [
        ("2", "range.n is too high"),
        ("3", "range.n is invalid"),
        ("4", "reference.k is not in the table that it refers to"),
        ("5", "complete.k is empty"),
        ("6", "unique.id is repeated"),
        ("7", "unique.id is repeated"),
    ]
    assert folder.read("out.csv") == "id,n,k\n1,5,a\n7,3,b"


def test_expectations_see_the_table_that_would_be_written(folder):
    folder.write("in.csv", "kg,cap\n1,9\n2 kg,9\n3,9\n10,9\n")
    terms = "{method: amount, column: kg, expect: {sum: 6}}", "{method: rule, holds: kg < cap}"
    spec(folder, *terms, quarantine="rejects.csv", max_quarantined="25%")
    folder.dq("clean")
    spec(folder, *terms, output="other.csv")
    assert "sum is 16, expected 6" in folder.dq("clean", exit=1).out.replace("exactly ", "")
    assert not (folder.path / "other.csv").exists()


def test_a_warning_publishes(dirty):
    spec(dirty, "{method: amount, column: id, alert: warning, expect: {max: {below: 3}}}")
    assert dirty.json("clean")["status"] == "warn"
    assert (dirty.path / "out.csv").exists()
    dirty.dq("clean", "--strict", exit=1)


@pytest.mark.parametrize(("limit", "exit"), [("12.5%", 0), ("0.124", 1)])
def test_max_changes(dirty, limit, exit):
    spec(dirty, max_changes=limit, **REPORTS)
    dirty.dq("clean", exit=exit)
    assert len(visible(dirty)) == (2 if exit else 6)


def test_an_empty_table_is_not_published(folder):
    folder.write("in.csv", csv_of([]))
    spec(folder, dedupe="{}", **REPORTS)
    assert "empty" in folder.dq("clean", exit=1).out
    assert visible(folder) == ["clean.yaml", "in.csv"]


def test_a_dry_run_shows_the_repairs_and_leaves_no_trace(dirty):
    spec(dirty, output="made/out.csv", **REPORTS)
    assert "Holtsvile" in dirty.dq("clean", "--dry-run").out
    assert sorted(path.name for path in dirty.path.iterdir()) == ["clean.yaml", "in.csv"]


@pytest.mark.parametrize(("keep", "kept"), [("first", "1 3 4 5"), ("last", "3 4 5 6")])
def test_dedupe(folder, keep, kept):
    folder.write("in.csv", "n,k\n1,a\n2,a\n3,\n4,\n5,b\n6,A\n")
    dedupe = f"{{key: k, keep: {keep}}}"
    spec(folder, "{method: text, column: k}", dedupe=dedupe, **mapping("k", "{A: a}"))
    assert folder.json("clean")["duplicates"] == 2
    assert [row["n"] for row in folder.rows("out.csv")] == kept.split()


def test_a_plan_gives_the_same_output_again(folder):
    odd = ["${HOME}", "null", "a: b", " x ", "'\"\\", "\u2028\x85\x7f", "007", "😀", "#", "~"]
    rows = [{"k": str(n), "v": v} for n, value in enumerate(odd) for v in [value] * 8 + [None]]
    folder.write("in.jsonl", "\n".join(map(json.dumps, rows)).encode())
    term = "{method: dependency, key: k, column: v}"
    spec(folder, term, input="in.jsonl", output="out.jsonl", plan="plan.yaml")
    assert folder.json("clean")["changed"] == len(odd)
    found, plan = folder.read("out.jsonl"), folder.read("plan.yaml")
    assert {c["new"] for g in yaml.safe_load(plan)["repairs"] for c in g["cells"]} == set(odd)
    folder.dq("clean", "--apply", "plan.yaml")
    assert (folder.read("out.jsonl"), folder.read("plan.yaml")) == (found, plan)


def test_a_repair_tied_to_a_row_stays_with_its_input(folder):
    folder.write("in.csv", "id,city\n1,a\n1,a\n2,b\n")
    folder.write("right.csv", "ID,City\n2,c\n")
    keys = {"key": "id", "examples": "right.csv", "dedupe": "{}", "plan": "plan.yaml"}
    spec(folder, "{method: text, column: city}", **keys)
    folder.dq("clean")
    assert "row: 3" in folder.read("plan.yaml")
    folder.dq("clean", "--apply", "plan.yaml")
    assert folder.read("out.csv") == "id,city\n1,a\n2,c\n"
    folder.write("in.csv", "id,city\n5,a\n6,a\n7,b\n")
    assert "Left out 1 repair" in folder.dq("clean", "--apply", "plan.yaml").err
    assert folder.read("out.csv") == folder.read("in.csv")


@pytest.mark.parametrize(
    ("plan", "said"),
    [
        ("repairs:\n- {column: note, cells: [{old: a, new: b}]}", "plan.yaml:2: The plan changes"),
        ("repairs:\n- column: city\n  cells: [{old: a, neu: b}]", "plan.yaml:3: A repair has no"),
        ("repairs:\n- {column: city, cells: [{new: b}]}", "old"),
        ("input: {table: in.csv}", "A plan has no key"),
    ],
)
def test_a_bad_plan_is_a_mistake(dirty, plan, said):
    spec(dirty)
    dirty.write("plan.yaml", plan.encode())
    assert said in dirty.dq("clean", "--apply", "plan.yaml", exit=2).err


def test_in_place_and_back_again(dirty):
    (dirty.path / "in.csv").chmod(0o600)
    spec(dirty, output="in.csv")
    assert "--in-place" in dirty.dq("clean", exit=2).err
    for _ in range(2):
        dirty.dq("clean", "--in-place")
    assert dirty.read("in.csv") == csv_of(CLEAN)
    assert not any(p.stat().st_mode & 0o077 for p in dirty.path.rglob("*") if "original" in p.name)
    dirty.write("in.csv", csv_of(TOWNS))
    assert "has changed since" in dirty.dq("clean", "--undo", exit=3).err
    dirty.write("in.csv", csv_of(CLEAN))
    dirty.dq("clean", "--undo")
    assert dirty.read("in.csv") == csv_of(DIRTY)
    dirty.dq("clean", "--undo", exit=2)


def test_quality_goes_to_the_store(dirty):
    spec(dirty)
    for _ in range(2):
        quality = dirty.json("clean", "--batch", "monday")["quality"]
    [recorded] = dirty.json("history", "quality.dependency.city")["results"]
    assert recorded["metrics"]["after"] == 0 < recorded["metrics"]["before"]
    whole = "SELECT metric, value FROM dq_metrics WHERE test_id = 'quality'"
    assert quality.items() <= dict(dirty.query(".dq/metrics.sqlite", whole)).items()
    dirty.dq("report", "--html", "page.html")


def test_the_library(dirty):
    spec(dirty)
    report = dqcli.clean("clean.yaml")
    assert (report.status, report.changed, report.to_dict()["rows"]) == ("pass", 2, 16)
    assert list(report.to_pandas()["id"]) == ["dependency.city"]
    assert dirty.read("out.csv") == csv_of(CLEAN) and not (dirty.path / ".dq").exists()
    spec(dirty, max_changes="0")
    with pytest.raises(dqcli.DataQualityError, match="max_changes"):
        dqcli.clean().raise_for_status()


def test_a_class_beside_the_spec(dirty):
    dirty.write(
        "beside_the_spec.py",
        """
        from dqcli.commands.clean.repairs import Repair

        class Filler:
            def propose(self, table, city):
                yield Repair("city", None, city + table["note"][0])
        """,
    )
    operators = "[{use: 'beside_the_spec:Filler', city: Tulsa}]"
    spec(dirty, "{method: complete, column: city}", operators=operators)
    dirty.command("clean")
    assert dirty.rows("out.csv")[-1]["city"] == "Tulsa1.50"


@pytest.mark.parametrize(
    ("term", "operators"),
    [
        ("{method: rule, holds: 'city::INT > 0'}", "[]"),
        ("{method: python, function: 'telling:measure', columns: city}", "[]"),
        ("{method: complete, column: city}", "['telling:Teller']"),
    ],
)
def test_errors_keep_masked_values_to_themselves(dirty, term, operators):
    dirty.write(
        "telling.py",
        """
        def measure(frame):
            raise ValueError(frame["city"][0])

        class Teller:
            def propose(self, table):
                raise ValueError(f"{table['city'][0]}. Oh dear")
        """,
    )
    spec(dirty, term, "{method: text, column: city, mask: true}", operators=operators)
    printed = dirty.dq("clean", exit=None).text
    assert "Holtsville" not in printed and ("failed" in printed or "raised" in printed)


MISTAKES = [
    ({"qualty": "[]"}, "clean.yaml:5: The file has no key 'qualty'. Did you mean 'quality'?"),
    ({"max_changes": "20"}, "clean.yaml:5: 'max_changes': '20' is not a share"),
    ({"operators": "[{use: simlar}]"}, "Did you mean 'similar'?"),
    ({"operators": "[{use: similar, distanse: 1}]"}, "Did you mean 'distance'?"),
    ({"operators": "[{use: 'no_such_module:X'}]"}, "clean.yaml:5: 'no_such_module:X' cannot be"),
    ({"search": "{seconds: 0}"}, "must be above 0"),
    ({"dedupe": "{keep: newest}"}, "clean.yaml:5"),
    ({"examples": "right.csv"}, "matched by 'key'"),
    ({"output": "table: o.csv, file: {delimiter: ab}"}, "clean.yaml:2: The output's 'file' needs"),
    ({"output": "table: o.csv, file: {encoding: x}"}, "known encoding"),
    ({"output": None}, "needs the key 'output'"),
    ({"changes": "./in.csv"}, "clean.yaml:5: 'changes' would overwrite the input"),
    ({"quarantine": "out.csv"}, "would overwrite 'output'"),
    ({"plan": "clean.yaml"}, "would overwrite the spec"),
    ({"output": "link.csv"}, "would overwrite the input"),
    ({"input": "*.csv"}, "would overwrite the input"),
    ({"input": "in/*.csv", "output": "in/{name}_clean.csv"}, "would overwrite the input"),
    ({"input": "in/*.csv", "output": "o/{name}.csv", "changes": "c.csv"}, "Put {name}"),
    ({"input": "t", "sources": "{a: 'sqlite:///d.db'}"}, "needs 'key'"),
    ({"input": "t", "output": "main.T", "key": "id", "sources": "{a: 'sqlite:///d'}"}, "the input"),
    ({"input": "t", "key": "id", "sources": "{a: 'sqlite:///d'}", "changes": "d"}, "the input"),
    ({"output": "t", "sources": "{a: 'sqlite:///d'}", "plan": "d"}, "would overwrite 'output'"),
    ({"changes": r'"logs\new.csv"'}, "clean.yaml:5: The path"),
]


@pytest.mark.parametrize(("keys", "said"), MISTAKES)
def test_a_mistake_is_found_before_anything_runs(dirty, keys, said):
    (dirty.path / "link.csv").symlink_to("in.csv")
    spec(dirty, **keys)
    assert said in dirty.dq("clean", exit=2).err
    assert dirty.read("in.csv") == csv_of(DIRTY) and not (dirty.path / ".dq").exists()


def test_a_column_that_the_input_lacks_is_placed_in_the_spec(dirty):
    spec(dirty, protect="[citty]")
    said = "clean.yaml:5: There is no column 'citty'. Did you mean 'city'?"
    assert said in dirty.dq("clean", exit=3).out


def test_the_schema_agrees_with_the_reader(dirty):
    schema = json.loads(dirty.dq("schema", "clean").out)
    smooth = "{method: smooth, column: note, by: [zip], weight: 0.5}"
    operators = "[units, {use: similar, distance: [1, 2]}, {use: 'a:B', anything: 1}]"
    good = spec(dirty, DEPENDENCY, smooth, operators=operators, max_changes="5%", **REPORTS)
    jsonschema.validate(yaml.safe_load(good.read_text()), schema)
    for keys in ({"qualty": "[]"}, {"operators": "[{use: similar, distanse: 1}]"}):
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate(yaml.safe_load(spec(dirty, **keys).read_text()), schema)
