import jsonschema
import pytest
import yaml

from dqcli.commands.prepare.config.json_schema import prepare_schema

SHORT_FORMS = """
- where: x > 0
- where: [x > 0, k > 0]
- sample: 0.5
- select: {x: x, k: k}
- select: [k, {x: x}]
- join: {with: t, key: k, columns: [k], fan_out: true}
- union: t
- rescale: x
- clip: {columns: [x], min: 0}
- recode: {k: {1: 2}}
- derive: {y: {if: x > 1, then: 1, else: 0}}
- fill: {y: {value: 0}}
- statistics
"""


@pytest.mark.parametrize(
    ("datasets", "line", "said"),
    [
        ("- {name: a, from: b}\n- {name: b, from: a}", 4, "cycle: a reads b reads a"),
        ("- {name: a, from: t, output: T}", 4, "cannot read its own name or output"),
        ("- {name: a, from: '*.csv', output: all.csv}", 4, "matches the output"),
        ("- name: a\n  from: t\n  steps:\n  - pivto: {}", 7, "Did you mean 'pivot'?"),
        ("- name: a\n  from: t\n  steps:\n  - join:\n      tabel: b", 8, "Did you mean 'table'?"),
        ("- name: a\n  from: t\n  steps:\n  - join:\n    table: b", 7, "indented below it"),
        ("- {name: a, from: t, steps: [window: {column: d}]}", 4, "needs 'from', 'until'"),
        ("- {name: a, from: t, steps: [where: x > 0; DROP TABLE t]}", 4, "has a ';'"),
        ("- {name: a, from: t, steps: [clip: {column: x, range: [2, 1]}]}", 4, "[low, high]"),
        ("- {name: a, from: t, steps: [score: {model: kmeans, table: m}]}", 4, "not those of"),
        ("- {name: a, from: t}\n- {name: a, from: t}", 5, "repeated from line 4"),
        ("- {name: a, from: t, output: o}\n- {name: b, from: t, output: o}", 5, "same output"),
        ("- {name: a, from: t, output: {file: a.xls}}", 4, "ends in .csv"),
        ("- {name: a, from: t, like: b}", 4, "no data set 'b'"),
        ("- {name: a, from: t, tests: [{method: uniq}]}", 4, "Did you mean 'unique'?"),
        ("- {name: a}", 4, "needs the key 'from'"),
    ],
)
def test_a_mistake_exits_2_with_its_line(lite, datasets, line, said):
    lite.write(datasets)
    error = lite.folder.dq("prepare", exit=2).err
    assert f"prepare.yaml:{line}: " in error
    assert said in error
    assert not (lite.folder.path / "data.sqlite").exists()


@pytest.mark.parametrize(
    "step",
    ["where: amuont > 0", "derive: {x: '\"amuont\" + 1'}", "select: amuont", "rescale: amuont"],
)
def test_an_unknown_column_names_its_step(db, step):
    said = db.refused("sample: 1", step, t={"amount": [1]})
    assert f"prepare.yaml:4: step 2 ({step.partition(':')[0]}) of 'made'" in said
    assert "There is no column 'amuont'. Did you mean 'amount'?" in said


def test_a_missing_database_is_not_created(lite):
    lite.steps()
    assert "has no database file" in lite.folder.dq("prepare", exit=3).text
    assert not (lite.folder.path / "data.sqlite").exists()


def test_the_schema_takes_the_forms_that_the_command_takes(lite):
    lite.load(t={"k": [1, 2], "x": [1, 2]})
    lite.write("- name: a\n  from: t\n  output: a\n  steps:" + SHORT_FORMS.replace("\n", "\n  "))
    lite.folder.dq("prepare")
    written = yaml.safe_load(lite.folder.read("prepare.yaml"))
    assert lite.folder.dq("schema", "prepare").out.startswith("{")
    jsonschema.validate(written, prepare_schema())
    written["datasets"][0]["steps"].append({"pivot": {"colum": "x"}})
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(written, prepare_schema())
