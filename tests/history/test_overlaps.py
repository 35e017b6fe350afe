"""No row counts twice, and none goes missing, without a word."""

SUM = "table: t.csv, column: v, method: amount"
LATEST = f"{SUM} | execution: {{load: {{type: latest, watermark: v}}}}"


def test_full_loads_without_batches_are_not_added_up(days, folder):
    folder.tasks(A=SUM)
    days.rows(3)
    days.rows(5)
    found = days.merged()
    assert (found["count"], found["status"], found["merged"]["left_out"]) == (5, "warn", 1)
    assert "--batch" in folder.dq("history", "--merge", "--strict", exit=1).out


def test_a_trial_run_does_not_join_the_batches(days, folder):
    folder.tasks(A=SUM)
    days.rows(3, "--batch", "a")
    days.rows(4, "--batch", "b")
    folder.dq("history", "--merge", "--strict")
    days.rows(4)
    assert (days.merged()["count"], days.merged()["status"]) == (7, "warn")


def test_the_span_narrows_a_merge(days, folder):
    folder.tasks(A=SUM)
    for rows in (1, 2, 4, 8):
        days.rows(rows, "--batch", rows)
    assert days.merged("--since", "2026-01-06", "--until", "2026-01-07")["count"] == 6
    assert days.merged("--last", 3)["count"] == 14
    assert days.merged("--batch", 4)["approximate"] == []


def test_a_batch_that_could_not_be_measured_is_named(days, folder):
    folder.tasks(A=SUM)
    days.rows(3, "--batch", "b", header="other", exit=3)
    assert days.merged()["metrics"] == {}
    days.rows(3, "--batch", "a")
    found = days.merged()
    assert (found["count"], found["status"]) == (3, "error")
    assert "batch b" in found["note"]
    days.rows(2, "--batch", "b")
    assert (days.merged()["count"], days.merged()["status"]) == (5, "pass")


def test_a_changed_definition_starts_afresh(days, folder):
    for batch, high in enumerate([5, 9, 9]):
        folder.tasks(A=f"table: t.csv, column: v, method: range, range: [0, {high}]")
        days.rows(2, "--batch", batch)
    found = days.merged()
    assert (found["count"], found["status"]) == (4, "warn")
    assert "defined otherwise" in found["note"]


def test_a_batchs_name_in_the_sql_is_no_change(days, folder):
    folder.tasks(A='table: t.csv, method: rule, holds: "v < ${batch}"')
    days.rows(2, "--batch", 5)
    days.rows(4, "--batch", 3, exit=1)
    assert days.merged()["metrics"] == {"count": 6, "violations": 1, "invalid": 0}


def test_latest_loads_add_up_and_a_failed_one_counts_once(days, folder):
    folder.tasks(A=LATEST + ", expect: {count: {at_least: 3}}")
    days.rows(4)
    days.rows(6, exit=1)
    days.rows(6, exit=1)
    days.rows(9)
    days.rows(12)
    found = days.merged("--strict")
    assert (found["count"], found["sum"], found["approximate"]) == (12, 66, [])


def test_a_latest_batch_run_again_takes_in_the_later_ones(days, folder):
    folder.tasks(A=LATEST)
    for batch, rows in (("a", 2), ("b", 4), ("c", 6), ("b", 7), ("d", 9)):
        days.rows(rows, "--batch", batch)
    assert days.merged("--strict")["count"] == 9


def test_rows_measured_again_for_a_late_arrival_are_owned_up_to(days, folder):
    folder.tasks(A=LATEST)
    days.run([1, 2])
    days.run([1, 2, 2, 3])
    found = days.merged()
    assert found["status"] == "warn"
    assert "count" in found["approximate"]
    assert "twice" in found["note"]
    assert days.merged("--last", 1)["approximate"] == []
