"""Merging batches that differ: in type, in size, in what was measured and in what is masked."""

import json


def test_a_files_column_may_change_its_type_between_batches(days, folder):
    folder.tasks(A="table: t.csv, column: v, method: amount")
    for batch, values in enumerate([["1", "2"], ["1.0", "1.1"], ["1.1e0", "2e0"]]):
        days.run(values, "--batch", batch)
    assert days.merged()["topten"] == [[1, 2], [1.1, 2], [2, 2]]


def test_integers_too_long_for_a_float_are_not_miscounted(days, folder):
    folder.tasks(A="table: t.csv, column: v, method: amount")
    for batch in range(2):
        days.run([2**62 + 400 * batch + n for n in range(400)], "--batch", batch)
    assert days.merged()["distinct"] in (None, 800)


def test_long_texts_do_not_swell_a_state(days, folder):
    folder.tasks(A="table: t.csv, column: v, method: text, metrics: [distinct]")
    for batch in range(2):
        days.run([f"{n}{'x' * 2000}" for n in range(200)], "--batch", batch)
    assert days.merged()["distinct"] == 200
    assert folder.query(
        ".dq/metrics.sqlite", "SELECT max(length(states)) < 36000 FROM dq_outcomes"
    )[0][0]


def test_a_masked_column_keeps_only_counts(days, folder):
    folder.tasks(A="table: t.csv, column: v, method: amount, mask: true")
    for batch in range(2):
        days.run([987654, 987655], "--batch", batch)
    found = days.merged()
    assert (found["count"], found["distinct"], found["max"], found["p50"]) == (4, None, None, None)
    assert b"98765" not in (folder.path / ".dq/metrics.sqlite").read_bytes()
    for (states,) in folder.query(".dq/metrics.sqlite", "SELECT states FROM dq_outcomes"):
        assert set(json.loads(states)) == {"rows", "nulls", "invalid"}


def test_a_mask_added_later_covers_the_merge(days, folder):
    folder.tasks(A="table: t.csv, column: v, method: code, by: [v]")
    days.run(["secret"], "--batch", "a")
    folder.tasks(A="table: t.csv, column: v, method: code, by: [v], mask: true")
    days.run(["secret"], "--batch", "b")
    assert days.merged()["count"] == 2
    assert "secret" not in folder.dq("history", "--merge").text


def test_a_metric_that_one_batch_lacks_is_not_made_up(days, folder):
    folder.tasks(A="table: t.csv, column: v, method: amount, metrics: [min]")
    days.run([1, 2], "--batch", "a")
    folder.tasks(A="table: t.csv, column: v, method: amount")
    days.run([5], "--batch", "b")
    found = days.merged()
    assert [found[name] for name in ("count", "min", "max", "sum", "p50")] == [3, 1, 5, None, None]


def test_an_empty_batch_adds_nothing(days, folder):
    folder.tasks(A="table: t.csv, column: v, method: amount")
    days.rows(0, "--batch", "a", exit=1)
    days.rows(300, "--batch", "b")
    days.run([300], "--batch", "c")
    found = days.merged()
    assert (found["count"], found["distinct"], found["mean"]) == (301, 301, 150)
    assert (found["status"], found["merged"]["statuses"]) == ("fail", {"fail": 1, "pass": 2})
    assert "~301" in folder.dq("history", "--merge").out
