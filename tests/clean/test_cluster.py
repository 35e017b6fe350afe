"""The search on a real Dask scheduler with two worker processes."""

import os
import signal

import pytest
from msgspec.structs import replace

from dqcli.clean.search import round as rounds
from dqcli.clean.search.run import search
from dqcli.clean.search.task import Settings
from tests.clean.noise import spoil
from tests.clean.tables import inspections, make
from tests.clean.tasks import task_of

distributed = pytest.importorskip("distributed")


class DiesOnItsSecondBlock(distributed.WorkerPlugin):
    def __init__(self, pid):
        self.pid, self.blocks = pid, 0

    def transition(self, key, start, finish, **_):
        self.blocks += finish == "executing"
        if os.getpid() == self.pid and self.blocks == 2:
            os.kill(self.pid, signal.SIGKILL)


def test_a_cluster_gives_the_local_plan_even_when_a_worker_is_killed(monkeypatch):
    monkeypatch.setattr(rounds, "_MOVES_PER_BLOCK", 40)
    sample = make(inspections, 1500)
    task = task_of(spoil(sample.columns, sample.spoilable, 0.04), sample.quality)
    local = search(task)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        remote = replace(task, settings=Settings(cluster=cluster.scheduler_address))
        assert search(remote).plan == local.plan

        victim = min(client.run(os.getpid).values())
        client.register_plugin(DiesOnItsSecondBlock(victim))
        outcome = search(remote)
        assert victim not in client.run(os.getpid).values()
    assert (outcome.plan, outcome.converged, outcome.notes) == (local.plan, True, local.notes)
