"""Which results are paired, and why some cannot be trusted."""

import duckdb
import pytest

import dqcli

MORNING, NOON, NIGHT = (f"2026-03-01T{hour}:00:00Z" for hour in ("01", "12", "23"))


def reason(pipeline, *arguments):
    found = pipeline.compare(*arguments, exit=3)
    assert {comparison["status"] for comparison in found} == {"error"}
    return found[0]["error"]


@pytest.mark.parametrize("ran, absent", [("raw", "refined"), ("refined", "raw")])
def test_a_side_that_never_ran(pipeline, ran, absent):
    pipeline.declare()
    pipeline.run([1], [1], "--tag", ran)
    assert f"'{absent}' has no result" in reason(pipeline)


@pytest.mark.parametrize("column, ran", [("v", "A.b"), ("'*'", "A.b.v")])
def test_a_task_that_never_ran_beside_one_whose_id_extends_its_own(pipeline, folder, column, ran):
    task = (
        "table: t.csv, method: complete, column: {} | execution: [{{tag: raw}}, {{tag: refined}}]"
    )
    folder.write("t.csv", "v\n1\n")
    folder.tasks(
        "comparisons: [{testId: '*', tags: [raw, refined], expect: {count: equal}}]",
        **{"A": task.format("'*'"), "A.b": task.format(column)},
    )
    folder.dq("run", "--select", "A.b")
    statuses = {found["id"]: found["status"] for found in pipeline.compare(exit=3)}
    assert statuses == {"A": "error", ran: "pass"}


def test_an_error_hides_the_good_result_before_it(pipeline, folder):
    pipeline.declare()
    pipeline.run([1], [1])
    (folder.path / "raw.csv").unlink()
    folder.dq("run", exit=3)
    assert "'raw' could not be measured" in reason(pipeline)


def test_stale_sides(pipeline):
    pipeline.declare()
    pipeline.run([1], [1], "--now", MORNING)
    pipeline.compare("--now", NOON, exit=0)
    assert "'refined' is stale" in reason(pipeline, "--now", NIGHT)
    pipeline.run([1], [1], "--tag", "refined", "--now", NIGHT)
    assert "'raw' is stale" in reason(pipeline, "--now", NIGHT)


def test_batches_pair_whatever_their_ages(pipeline):
    pipeline.declare()
    pipeline.run([1, 2], [], "--tag", "raw", "--batch", "mon", "--now", MORNING)
    pipeline.run([1], [], "--tag", "raw", "--batch", "tue", "--now", NOON)
    pipeline.run([], [1, 2], "--tag", "refined", "--batch", "mon", "--now", NIGHT)
    pipeline.compare("--now", NIGHT, exit=0)
    pipeline.compare("--batch", "mon", exit=0)
    assert "stale" in reason(pipeline)
    assert "'refined' has no result for batch 'tue'" in reason(pipeline, "--batch", "tue")
    pipeline.run([], [1], "--tag", "refined")
    assert "'raw' has no result without a batch" in reason(pipeline)


def test_a_fixed_baseline(pipeline):
    pipeline.declare("expect: {count: nondecreasing}, within: any")
    pipeline.run([1], [], "--tag", "raw", "--batch", "baseline", "--now", "2020-01-01")
    pipeline.run([], [1, 2], "--tag", "refined", "--batch", "today", "--now", NOON)
    assert pipeline.compare(exit=0)[0]["before"] == 1


@pytest.mark.parametrize(
    "declared, cause",
    [
        ({"method": "amount, metrics: [min]"}, "did not measure sum"),
        ({"method": "amount, mask: true"}, "masked"),
        ({"raw": "limit: 20", "refined": "limit: 20"}, "reached its limit"),
        ({"raw": "sample: 0.5"}, "is no sample"),
        ({"raw": "sample: 0.5", "refined": "sample: 0.6"}, "same load"),
        ({"raw": "sample: 0.5", "refined": "sample: 0.5, load: {key: id}"}, "same load"),
        ({"raw": "reporting: log"}, "has no result"),
    ],
)
def test_sides_that_cannot_be_compared(pipeline, declared, cause):
    pipeline.declare("expect: {sum: equal}", **declared)
    pipeline.run([1] * 20, [1] * 20)
    assert cause in reason(pipeline)


@pytest.mark.parametrize("load", ["limit: 21", "sample: 0.5"])
def test_the_same_sample_or_an_unreached_limit_can(pipeline, load):
    pipeline.declare("expect: {sum: equal}", raw=load, refined=load)
    pipeline.run([1] * 20, [1] * 20)
    assert pipeline.compare(exit=0)[0]["status"] == "pass"


def test_a_column_that_a_stage_lost_is_no_pass_until_both_drop_it(pipeline, folder):
    pipeline.declare(method="complete", raw="column: '*'", refined="column: '*'")
    pipeline.run([1], [1])
    folder.write("refined.csv", "id\n1\n")
    folder.dq("run")
    assert {c["id"]: c["status"] for c in pipeline.compare(exit=3)} == {
        "A.id": "pass",
        "A.v": "error",
    }
    folder.write("raw.csv", "id\n1\n")
    folder.dq("run")
    assert [c["id"] for c in pipeline.compare(exit=0)] == ["A.id"]
    (folder.path / "refined.csv").unlink()
    folder.dq("run", exit=3)
    pipeline.compare(exit=3)


def test_no_agreement_shows_the_sides_and_says_how_to_write_one(pipeline, folder):
    pipeline.declare()
    pipeline.run([1], [1, 2])
    ended = folder.dq("compare", "refined", "raw", exit=2)
    assert "count" in ended.out
    assert "dq compare raw refined" in ended.err
    assert "comparisons: [{testId:" in ended.err
    assert "Did you mean 'refined'" in folder.dq("compare", "raw", "refnied", exit=2).err
    with pytest.raises(dqcli.SpecError):
        dqcli.compare("refined", "raw")


def test_a_test_id_that_matches_no_column(pipeline, folder):
    pipeline.declare(test="A.nope", raw="column: '*'", refined="column: '*'")
    pipeline.run([1], [1])
    assert "No test matches 'A.nope'" in folder.dq("compare", "raw", "refined", exit=2).err


def test_the_store_is_enough_and_a_given_file_overrules_it(pipeline, folder):
    pipeline.declare()
    pipeline.run([1], [1, 2])
    pipeline.declare("expect: {count: increasing}")
    pipeline.compare("--tasks", "tasks.yaml", exit=0)
    for name in ("tasks.yaml", "raw.csv", "refined.csv"):
        (folder.path / name).unlink()
    pipeline.compare(exit=1)
    folder.write(
        "other.yaml", "comparisons: [{testId: A, tags: [raw, refined], expect: {min: equal}}]"
    )
    assert [c["metric"] for c in pipeline.compare("--tasks", "other.yaml", exit=0)] == ["min"]


def test_columns_that_a_run_left_out_are_not_taken_for_lost(pipeline):
    daily = "column: '*', frequency: daily"
    pipeline.declare(method="complete", raw=daily, refined=daily)
    for cells in ([""], [1]):
        pipeline.run(cells, cells, "--due", "--now", NOON)
    pipeline.run([1], [1], "--tag", "raw", "--select", "A.v", "--now", NOON)
    assert [c["id"] for c in pipeline.compare("--now", NOON, exit=0)] == ["A.id", "A.v"]


def test_a_patterns_columns_pair_whatever_their_case(pipeline, folder):
    pipeline.declare(method="complete", raw="column: '*'", refined="column: '*'")
    pipeline.fill([1], [1])
    folder.write("raw.csv", "ID,V\n1,1\n")
    folder.dq("run")
    assert [c["id"] for c in pipeline.compare(exit=0)] == ["A.id", "A.v"]


def test_listed_columns_pair_where_each_stage_sets_only_its_own_variable(pipeline, folder):
    stages = "[{tag: raw, table: '${RAW}'}, {tag: refined, table: '${REFINED}'}]"
    folder.tasks(
        "comparisons: [{testId: A, tags: [raw, refined], expect: {count: equal}}]",
        A=f"column: [id, v], method: complete | execution: {stages}",
    )
    pipeline.run([1], [1], "--tag", "raw", "--var", "RAW=raw.csv")
    pipeline.run([1], [1], "--tag", "refined", "--var", "REFINED=refined.csv")
    assert [c["id"] for c in pipeline.compare(exit=0)] == ["A.id", "A.v"]


@pytest.mark.parametrize(
    "cells, stored, exit",
    [
        (["1.50", "2.00"], ["1.5", "2"], 0),
        (["2026-01-01 10:00:00"], ["TIMESTAMP '2026-01-01 10:00:00'"], 0),
        (["2026-01-01"], ["TIMESTAMP '2026-01-01 00:00:00'"], 0),
        (["True"], ["true"], 0),
        (["1.10"], ["'1.1'"], 1),
        (["007"], ["7"], 1),
        (["1", "1.0"], ["1"], 1),
    ],
)
def test_a_files_segments_meet_a_databases(pipeline, folder, cells, stored, exit):
    with duckdb.connect(str(folder.path / "c.duckdb")) as database:
        database.execute(f"CREATE TABLE t AS FROM (VALUES ({'), ('.join(stored)})) AS rows(v)")
    source = "sources: {db: 'duckdb:///c.duckdb'}"
    pipeline.declare(method="complete, by: v", refined="table: t", head=source)
    pipeline.run(cells, [])
    found = pipeline.compare(exit=exit)
    assert any(c["note"] for c in found) == bool(exit)


def test_a_result_from_the_future_hides_no_later_run(pipeline):
    pipeline.declare()
    pipeline.run([1], [1], "--now", "2999-01-01")
    pipeline.run([1], [1, 2])
    assert "from the future" in pipeline.compare(exit=3)[0]["error"]


def test_a_misspelt_selection_is_a_mistake_beside_a_right_one(pipeline, folder):
    pipeline.declare()
    pipeline.run([1], [1])
    folder.dq("compare", "raw", "refined", "--select", "A", "--select", "typo", exit=2)
