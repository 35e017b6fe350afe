"""The search on a real Dask scheduler with two worker processes."""

import os
import signal
from contextlib import suppress

import pytest
from msgspec.structs import replace

from dqcli.commands.clean.search import round as rounds
from dqcli.commands.clean.search.main_loop import search
from dqcli.commands.clean.search.problem import SearchSettings
from tests.clean.noise import spoil
from tests.clean.tables import inspections, make
from tests.clean.tasks import task_of

distributed = pytest.importorskip("distributed")


class KillsOneWorker(distributed.WorkerPlugin):
    """The first worker to start its second block dies, and leaves a mark so that no other does."""

    def __init__(self, mark):
        self.mark, self.blocks = mark, 0

    def transition(self, key, start, finish, **_):
        self.blocks += finish == "executing"
        if self.blocks == 2:
            with suppress(FileExistsError):
                self.mark.touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)


def test_a_cluster_gives_the_local_plan_even_when_a_worker_is_killed(monkeypatch, tmp_path):
    monkeypatch.setattr(rounds, "_CANDIDATES_PER_BLOCK", 40)
    sample = make(inspections, 1500)
    task = task_of(spoil(sample.columns, sample.spoilable, 0.04), sample.quality)
    local = search(task)
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        remote = replace(task, settings=SearchSettings(cluster=cluster.scheduler_address))
        assert search(remote).plan == local.plan

        client.register_plugin(KillsOneWorker(tmp_path / "killed"))
        outcome = search(remote)
    assert (tmp_path / "killed").exists()
    assert (outcome.plan, outcome.converged, outcome.notes) == (local.plan, True, local.notes)
