import signal

import numpy as np
import pytest

from garbf_cluster.sweep.actors import Actors

pytestmark = pytest.mark.usefixtures("shared_ray")

GRID = {
    "kind": "garbf",
    "centres": 9,
    "lags": 3,
    "grid": {"update": ["partial", "full"], "ridge": [0.01, 1.0]},
}


def test_any_number_of_workers_gives_the_local_tables(bench, waves):
    data = waves(5, 700) | {"long": waves(1, 40_000)["s0"]}
    models = [GRID, "rls", "own_models:Offset"]
    tables = {"evaluate": {"horizon": [1, 4], "window": 500}, "halving": {"rounds": 1, "factor": 2}}

    def results(out, **cluster):
        bench.run(models, data, out, cluster=cluster, **tables)
        return [bench.read(name) for name in ("metrics", "ranking", "windows", "curves", "excerpts")]

    expected = results("local", backend="local")
    for workers in (1, 2, 4):
        assert results(f"ray{workers}", workers=workers) == expected


def test_a_long_series_is_split_with_unchanged_results(bench, waves, monkeypatch):
    values = waves(1, 150_000)["s0"]
    values[::97] = values[5000:12_000] = values[:3] = np.nan
    models = [{"kind": "garbf", "update": "full", "centres": 9, "lags": 3}]
    tables = {"evaluate": {"horizon": 2, "baselines": []}}
    expected = bench.run(models, values, "local", **tables)

    submit, actors = Actors.submit, set()

    def watched(self, batch, seconds):
        assert all(task.part for task in batch)
        actors.add(self._idle[-1])
        submit(self, batch, seconds)

    monkeypatch.setattr(Actors, "submit", watched)
    assert bench.run(models, values, cluster={"workers": 2}, **tables) == expected
    assert actors


def test_a_dead_worker_costs_only_its_batch_and_a_fatal_trial_only_itself(bench, monkeypatch):
    monkeypatch.setattr("garbf_cluster.sweep.scheduler._DEATHS_OF_A_TASK", 2)
    tripwire = {
        "kind": "own_models:Tripwire",
        "flag": str(bench.folder / "flag"),
        "number": int(signal.SIGKILL),
    }
    models = [tripwire, {"kind": "own_models:Fussy", "trouble": "die"}, "last"]
    rows = bench.run(models, np.arange(2000.0), cluster={"workers": 2})
    assert [(row["status"].partition(":")[0], row["mae"]) for row in rows] == [
        ("ok", 1),
        ("crashed", None),
        ("ok", 1),
    ]
    assert bench.summary["cost"]["workers_lost"] >= 2


def test_many_short_series_go_in_batches_to_one_thread_workers(bench, monkeypatch):
    submit, batches = Actors.submit, []
    monkeypatch.setattr(Actors, "submit", lambda *call: batches.append(submit(*call)))
    rows = bench.run(["nlms"], np.random.default_rng(0).normal(size=(20, 10_000)), cluster={"workers": 1})
    assert len(rows) == 10_000
    assert len(batches) < 100
    assert bench.run(["own_models:Threads"], np.zeros(9), cluster={"workers": 1})[0]["mae"] == 1
