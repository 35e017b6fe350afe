"""What a task file means: text as typed, defaults, variables, tags and selection."""

import json
import shutil
from pathlib import Path

import jsonschema
import pytest
import yaml

ROOT = Path(__file__).parents[2]
COMPLETE = "table: t.csv, column: v, method: complete"


@pytest.fixture(autouse=True)
def table(folder):
    folder.write("t.csv", "name,v,w\nO'Brien,1,\nLee,2,5\n")


def ids_and_tags(folder, *arguments):
    return [(r["id"], r["tag"]) for r in folder.json("run", *arguments)["results"]]


@pytest.mark.parametrize("word", ["000001", "NO", "on", "1.10", "1e3", "2026-01-01", "12:30"])
def test_ids_tags_and_codes_stay_as_typed(folder, word):
    folder.write("c.csv", f"c\n{word}\n")
    folder.write(
        "tasks.yaml",
        f"""
        tasks:
          - id: {word}
            definition:
              table: c.csv
              column: c
              method: code
              values:
                - {word}
            execution:
              tag: {word}
        """,
    )
    assert ids_and_tags(folder) == [(word, word)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(folder, encoding):
    text = f"tasks:\r\n- id: Zoë\r\n  definition: {{{COMPLETE}}}\r\n"
    folder.write("tasks.yaml", text.encode(encoding))
    assert list(folder.run()) == ["Zoë"]


def test_defaults_lie_under_each_task_and_execution(folder):
    folder.write(
        "tasks.yaml",
        """
        defaults:
          definition: {table: t.csv, column: w, file: {nulls: ["5"]}}
          execution: {load: {condition: v = 2}}
          expect: {pctnull: {at_most: 10}}
          alert: warning
        tasks:
          - id: A
            definition: {method: amount, file: {delimiter: ","}}
            execution: [{tag: raw}]
          - id: R
            definition: {method: rule, holds: v > 1}
          - id: K
            definition: {method: unique, key: [name, v]}
        """,
    )
    found = folder.run()
    assert [found["A"][name] for name in ("tag", "count", "nulls", "status")] == [
        "raw",
        1,
        1,
        "warn",
    ]
    assert found["R"]["status"] == found["K"]["status"] == "pass"


def test_merged_anchors_yield_to_own_keys(folder):
    folder.write(
        "tasks.yaml",
        """
        x-base: &base {table: t.csv, column: w, method: amount}
        tasks:
          - {id: A, definition: {column: v, <<: *base}}
        """,
    )
    assert folder.run()["A"]["sum"] == 3


def test_a_variable_is_replaced_once_and_stays_text_in_sql(folder, monkeypatch):
    monkeypatch.setenv("WHO", "Lee")
    folder.tasks(A=f"{COMPLETE} | execution: {{load: {{condition: \"name = '${{WHO}}'\"}}}}")
    assert folder.run()["A"]["count"] == 1
    assert folder.run("--var", "WHO=O'Brien")["A"]["count"] == 1
    for hostile in ("x' OR '1'='1", "${HOME}"):
        assert folder.run("--var", f"WHO={hostile}", exit=1)["A"]["count"] == 0


def test_a_variable_may_have_a_fallback_or_be_escaped(folder):
    folder.write("c.csv", "c\n${KEPT}\nplain\n")
    folder.tasks(A="table: '${FILE:-c.csv}', column: c, method: code, values: ['$${KEPT}', plain]")
    assert folder.run()["A"]["invalid"] == 0
    assert "no column 'c'" in folder.run("--var", "FILE=t.csv", exit=3)["A"]["error"]


def test_batch_and_tag_are_the_runs_own(folder):
    folder.write("raw-mon.csv", "v\n1\n")
    folder.tasks(
        A="table: '${tag}-${batch}.csv', column: v, method: complete | execution: {tag: raw}"
    )
    assert folder.run("--batch", "mon")["A"]["count"] == 1


def test_only_the_variables_that_are_needed_must_be_set(folder):
    folder.tasks(
        "sources: {far: 'postgresql://dq:${UNSET_PASSWORD}@127.0.0.1:1/x'}",
        A=f"{COMPLETE} | execution: {{tag: raw}}",
        B="table: t, column: v, method: complete | execution: {tag: refined, limit: '${UNSET_SIZE}'}",
    )
    assert ids_and_tags(folder, "--tag", "raw") == [("A", "raw")]
    assert "UNSET_SIZE" in folder.dq("run", exit=2).err


def test_a_tag_runs_its_own_tests_and_the_untagged(folder):
    folder.tasks(
        A=f"{COMPLETE} | execution: [{{tag: raw}}, {{tag: refined}}]",
        B=COMPLETE,
        C=f"{COMPLETE} | execution: [{{tag: raw, limit: 1}}, {{}}]",
    )
    assert ids_and_tags(folder) == [
        ("A", "raw"), ("A", "refined"), ("B", "default"), ("C", "raw"), ("C", "default"),
    ]  # fmt: skip
    assert ids_and_tags(folder, "--tag", "raw") == [("A", "raw"), ("B", "raw"), ("C", "raw")]
    assert folder.run("--tag", "raw")["C"]["count"] == 1


@pytest.mark.parametrize(
    "pattern, ids",
    [
        ("L", ["L.name", "L.v"]),
        ("P.v", ["P.v"]),
        ("*.v", ["L.v", "P.v"]),
        ("P*", ["P.name", "P.v", "P.w"]),
    ],
)
def test_select_sees_the_tests_of_lists_and_patterns(folder, pattern, ids):
    folder.tasks(
        L="table: t.csv, column: [name, v], method: text",
        P="table: t.csv, column: '*', method: text",
    )
    assert list(folder.run("--select", pattern)) == ids


def test_a_task_with_a_dot_in_its_id_is_no_column_of_another(folder):
    agreed = "comparisons: [{testId: 1, tags: [a, b], expect: {count: equal}}]"
    folder.tasks(agreed, **{"1": COMPLETE, "1.10": "table: t.csv, column: [v], method: text"})
    assert list(folder.run("--select", "1", "--tag", "a")) == ["1"]
    folder.dq("run", "--tag", "b")
    assert [found["id"] for found in folder.json("compare", "a", "b")["comparisons"]] == ["1"]
    assert {found["id"] for found in folder.json("history", "1")["results"]} == {"1"}


def test_a_pattern_that_matches_nothing_is_no_pass(folder):
    folder.tasks(P="table: t.csv, column: '*_id', method: complete")
    assert "No column matches '*_id'" in folder.run(exit=3)["P"]["error"]


def test_paths_are_relative_to_the_task_file(folder):
    inner = folder.path / "a 100% [odd] folder?"
    inner.mkdir()
    folder.sqlite(inner / "c.db", "create table t(v); insert into t values (1)")
    shutil.copy("t.csv", inner / "own.csv")
    head = "sources: {db: 'sqlite:///c.db'}\nstore: kept/m.sqlite"
    folder.tasks(head, D=COMPLETE.replace("t.csv", "t"), F=COMPLETE.replace("t.csv", "own.csv"))
    shutil.move("tasks.yaml", inner)
    assert [found["count"] for found in folder.run(inner / "tasks.yaml").values()] == [1, 2]
    assert (inner / "kept/m.sqlite").exists()


def test_two_files_with_one_id_stay_apart(folder):
    shutil.copy(folder.tasks(X=COMPLETE), "other.yaml")
    assert len({r["suite"] for r in folder.json("run", "tasks.yaml", "other.yaml")["results"]}) == 2
    assert len(folder.json("history", "--suite", "other.yaml")["results"]) == 1


@pytest.mark.parametrize("example", ["claims.yaml", "methods.yaml"])
def test_the_json_schema_takes_the_examples_and_refuses_a_stray_key(folder, example):
    schema = json.loads(folder.dq("schema").out)
    tasks = json.loads(
        json.dumps(yaml.safe_load((ROOT / "tasks" / example).read_text()), default=str)
    )
    jsonschema.validate(tasks, schema)
    tasks["tasks"][0]["definition"]["holds"] = "a key of another method"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(tasks, schema)
