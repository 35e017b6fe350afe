"""What opens an incident, what is news, and what closes it."""

import pytest

from dqcli.alerts import services
from dqcli.alerts.incidents import is_later_batch
from tests.compare.conftest import pipeline  # noqa: F401

NOW = ("--now", "2026-03-01T10:00:00Z")
BAD, GOOD = "id,k\n1,a\n1,a\n", "id,k\n1,a\n"
CELL = "ann@example.com"


@pytest.fixture
def heard(folder, inbox):
    """Run a command, after writing t.csv if it is given, and return the lines received."""

    def run(*arguments, table=None, command="run", exit=None):
        if table is not None:
            folder.write("t.csv", table)
        folder.dq(*command.split(), *NOW, *arguments, exit=exit)
        return [line for *_, body in inbox.take() for line in body.splitlines()]

    return run


@pytest.fixture
def declare(folder, inbox):
    return lambda task: folder.tasks(inbox.notify(error=["pager"]), K=task)


def test_only_its_own_batch_closes_the_incident_of_a_batchs_own_file(folder, declare, heard):
    declare("table: '${batch}.csv', column: id, method: unique")
    for day in "123":
        folder.write(f"2026-01-0{day}.csv", BAD if day == "2" else GOOD)
    assert heard("--batch", "2026-01-02") == ["K: duplicates is 1, expected 0 (batch 2026-01-02)"]
    assert heard("--batch", "2026-01-01") == heard("--batch", "2026-01-03") == []
    assert heard("--batch", "2026-01-02", "--now", "2026-03-05") == []
    folder.write("2026-01-02.csv", GOOD)
    assert heard("--batch", "2026-01-02") == ["K recovered: it passes again (batch 2026-01-02)."]


def test_on_one_table_a_later_batch_closes_the_earlier_ones(declare, heard):
    declare("table: t.csv, column: id, method: unique")
    assert len(heard("--batch", "d8", table=BAD)) == len(heard("--batch", "d9")) == 1
    assert heard("--batch", "d7", table=GOOD) == heard("--batch", "other") == heard() == []
    assert heard("--batch", "d10") == ["K recovered: it passes again (batch d10)."]
    assert heard("--batch", "d9") == []


def test_a_query_that_names_the_batch_reads_no_other_batchs_rows(declare, heard):
    query = "select count(*) from t where id = ${batch}"
    declare(f"table: t.csv, method: sql, query: '{query}' | expect: {{value: 0}}")
    assert len(heard("--batch", "1", table=BAD, exit=1)) == 1
    assert heard("--batch", "2", exit=0) == []


def test_a_rule_that_names_the_batch_recovers_only_in_that_batch(declare, heard):
    declare("table: t.csv, method: rule, holds: 'id <> ${batch}'")
    assert len(heard("--batch", "1", table=BAD, exit=1)) == 1
    assert heard("--batch", "2", exit=0) == []
    assert "recovered" in heard("--batch", "1", table="id\n2\n")[0]


def test_each_value_of_a_variable_has_its_own_incident(folder, declare, heard):
    declare("table: '${r}.csv', column: id, method: unique")
    for region in ("eu", "us"):
        folder.write(f"{region}.csv", BAD)
        assert len(heard("--var", f"r={region}")) == 1
    for region, other in (("us", "eu"), ("eu", "us")):
        folder.write(f"{region}.csv", GOOD)
        assert heard("--var", f"r={region}") == ["K recovered: it passes again."]
        assert heard("--var", f"r={region}") == heard("--var", f"r={other}") == []


def test_another_database_is_no_recovery(folder, inbox, heard):
    folder.sqlite("eu.db", "create table t as select 1 id union all select 1")
    folder.sqlite("us.db", "create table t as select 1 id")
    head = inbox.notify(error=["pager"]) + "\nsources: {db: 'sqlite:///${r}.db'}"
    folder.tasks(head, K="table: t, column: id, method: unique")
    assert len(heard("--var", "r=eu")) == 1
    assert heard("--var", "r=us", exit=0) == []


@pytest.mark.parametrize(
    ("command", "body"),
    [
        ("clean", "input: '${r}.csv'\noutput: o.csv\nquality: [{method: complete, column: id}]"),
        ("prepare", "datasets: [{name: d, from: '${r}.csv', output: o.csv}]"),
    ],
)
def test_another_input_is_no_recovery(folder, inbox, heard, command, body):
    folder.write(f"{command}.yaml", f"{inbox.notify(error=['pager'])}\n{body}")
    folder.write("us.csv", GOOD)
    assert len(heard("--var", "r=eu", command=command, exit=3)) == 1
    assert heard("--var", "r=us", command=command, exit=0) == []
    folder.write("eu.csv", GOOD)
    assert "recovered" in heard("--var", "r=eu", command=command)[0]


@pytest.mark.parametrize("wrong", ["u.csv", "'${r}x.csv'"])
@pytest.mark.parametrize("right", ["t.csv", "'${r}.csv'"])
def test_a_corrected_test_recovers(declare, heard, wrong, right):
    declare(f"table: {wrong}, column: id, method: unique")
    assert len(heard("--var", "r=t", table=GOOD)) == 1
    declare(f"table: {right}, column: id, method: unique")
    assert heard("--var", "r=t") == ["K recovered: it passes again."]


def test_a_masked_segment_that_changes_its_rank_is_no_news(folder, inbox, heard):
    folder.tasks(
        inbox.notify(error=["pager"]),
        M="table: t.csv, column: k, method: complete, mask: true",
        K="table: t.csv, column: id, method: unique, by: [k]",
    )
    bad = "id,k\n1,m\n1,m\n"
    assert len(heard(table=bad)) == 1
    assert heard(table=bad + "1,a\n") == []
    assert len(heard(table=bad + "1,a\n1,a\n")) == 1


@pytest.mark.parametrize(
    ("batch", "other", "is_later"),
    [
        ("2026-01-01", "2025-12-31", True),
        ("2025-12-31", "2026-01-01", False),
        ("run__2026-01-01T10:00", "run__2026-01-01T09:30", True),
        ("10", "9", True),
        ("31-12-2025", "01-01-2026", False),
        ("tue", "mon", False),
        ("9fceb02", "1a410ef", False),
    ],
)
def test_batches_are_ordered_only_by_names_that_leave_no_doubt(batch, other, is_later):
    assert is_later_batch(batch, other) == is_later


def test_a_finding_is_one_alert_as_its_value_moves_and_a_new_one_is_news(declare, heard):
    declare("table: t.csv, column: id, method: unique, by: [k]")
    assert len(heard(table=BAD)) == 1
    assert heard(table=BAD + "1,a\n2,b\n") == []
    assert len(heard(table=BAD + "2,b\n2,b\n")) == 1
    assert heard(table=BAD) == []
    assert len(heard(table=BAD + "2,b\n2,b\n")) == 1


def test_a_band_that_moves_is_one_finding(folder, declare, heard):
    declare("table: t.csv, method: size | expect: {count: usual}")
    for day in range(10, 24):
        heard("--now", f"2026-02-{day}", table="id\n" + "1\n" * (100 + day % 3))
    assert len(heard(table="id\n" + "1\n" * 900, exit=1)) == 1
    assert heard("--now", "2026-03-01T11:00:00Z", table="id\n" + "1\n" * 950, exit=1) == []


def test_an_error_is_news_once_and_no_recovery(folder, declare, heard):
    declare("table: t.csv, column: id, method: unique")
    assert len(heard(table=BAD)) == 1
    (folder.path / "t.csv").unlink()
    (error,) = heard(exit=3)
    assert "no file 't.csv'" in error
    assert heard(exit=3) == heard(table=BAD) == []
    assert heard(table=GOOD) == ["K recovered: it passes again."]


def test_a_skip_changes_nothing(folder, inbox, heard):
    latest = "alert: warning, execution: {load: {type: latest, watermark: id}}"
    folder.tasks(
        inbox.notify(warning=["chat"]),
        K=f"table: t.csv, column: k, method: complete | {latest}",
    )
    assert len(heard(table="id,k\n1,\n")) == 1
    assert heard() == heard("--now", "2026-03-02") == []
    assert len(heard("--now", "2026-03-02", table="id,k\n1,\n2,a\n")) == 1


def test_a_recovery_that_comes_while_its_alert_is_sent_follows_it(
    folder, declare, heard, monkeypatch
):
    declare("table: t.csv, column: id, method: unique")
    send = services.send

    def slow(*arguments):
        monkeypatch.setattr(services, "send", send)
        folder.write("t.csv", GOOD)
        folder.command("run", *NOW)
        return send(*arguments)

    monkeypatch.setattr(services, "send", slow)
    assert heard(table=BAD) == ["K: duplicates is 1, expected 0", "K recovered: it passes again."]


def test_a_backfill_is_no_recovery_of_an_agreement(pipeline, inbox, heard):  # noqa: F811
    pipeline.declare(head=inbox.notify(error=["pager"]))

    def compared(batch, raw, refined):
        pipeline.run(raw, refined, "--batch", batch, *NOW)
        return heard("--batch", batch, command="compare raw refined")

    assert len(compared("d2", [1, 2], [1])) == 1
    assert compared("d2", [1, 2, 3], [1]) == compared("d1", [1], [1]) == []
    assert compared("d2", [1], [1]) == ["A [raw to refined] recovered: it passes again (batch d2)."]


def test_a_stopped_pipeline_is_told_daily_until_any_batch_runs(pipeline, inbox, heard):  # noqa: F811
    pipeline.declare(head=inbox.notify(error=["pager"]))
    pipeline.run([1], [1], "--batch", "mon", *NOW)
    times = ("2026-03-02T01:00:00Z", "2026-03-02T09:00:00Z", "2026-03-03")
    assert [len(heard("--now", t, command="compare raw refined")) for t in times] == [1, 0, 1]
    pipeline.run([1], [1], "--batch", "wed", "--now", times[-1])
    assert heard("--now", times[-1], command="compare raw refined") == [
        "A [raw to refined] recovered: it runs again."
    ]


def test_no_error_takes_a_cell_to_a_recipient_or_the_outbox(folder, inbox):
    folder.write("t.csv", f"email\n{CELL}\n")
    cast, notify = "cast(email as int)", inbox.notify(error=["pager"])
    folder.tasks(
        f"{notify}\ncomparisons: [{{testId: R, tags: [a, b], expect: {{count: equal}}}}]",
        R=f"table: t.csv, method: rule, holds: {cast} > 0 | execution: [{{tag: a}}, {{tag: b}}]",
    )
    dataset = "{name: d, from: t.csv, steps: [{derive: {n: email + 1}}], output: out.csv}"
    folder.write("prepare.yaml", f"{notify}\ndatasets: [{dataset}]")
    quality = f"[{{method: rule, holds: {cast} > 0}}]"
    folder.write("clean.yaml", f"{notify}\ninput: t.csv\noutput: out.csv\nquality: {quality}")
    for command in ("run", "compare a b", "prepare", "clean"):
        inbox.down = {"pager"}
        assert CELL in folder.dq(*command.split(), exit=3).text
        unsent = folder.query(".dq/metrics.sqlite", "SELECT * FROM dq_incidents WHERE NOT is_sent")
        inbox.down = set()
        folder.dq(*command.split(), exit=3)
        received = inbox.take()
        assert unsent and received and CELL not in str([unsent, received])


def test_a_data_set_recovers_only_when_it_is_built_in_its_batch(folder, inbox, heard):
    datasets = "[{name: d, from: t.csv, output: d.csv}, {name: e, from: u.csv, output: e.csv}]"
    folder.write("prepare.yaml", f"{inbox.notify(error=['pager'])}\ndatasets: {datasets}")
    folder.write("u.csv", GOOD)
    assert len(heard("--batch", "d2", command="prepare", exit=3)) == 1
    assert heard("--batch", "d2", "--select", "e", command="prepare", exit=0) == []
    assert heard("--batch", "d1", command="prepare", table=GOOD, exit=0) == []
    assert heard("--batch", "d2", command="prepare") == [
        "d recovered: it completes again (batch d2)."
    ]
