import os
import signal
import threading

import numpy as np
import pytest

from garbf_cluster.sweep.actors import Actors
from garbf_cluster.sweep.threads import Threads

pytestmark = pytest.mark.usefixtures("shared_ray")

GRID = {
    "kind": "garbf",
    "centres": 9,
    "lags": 3,
    "grid": {"update": ["partial", "full"], "ridge": [0.01, 1.0]},
}
ALONE = {"backend": "local", "workers": 1}


def test_any_number_of_workers_gives_the_same_tables(bench, waves):
    data = waves(5, 700) | {"long": waves(1, 40_000)["s0"]}
    tables = {"evaluate": {"horizon": [1, 4], "window": 500}, "halving": {"rounds": 1, "factor": 2}}

    def results(backend, workers):
        cluster = {"backend": backend, "workers": workers}
        bench.run([GRID, "rls"], data, f"{backend}{workers}", cluster=cluster, **tables)
        return [bench.read(name) for name in ("metrics", "ranking", "windows", "curves", "excerpts")]

    expected = results("local", 1)
    for crew in [("local", 2), ("local", 4), ("ray", 1), ("ray", 2), ("ray", 4)]:
        assert results(*crew) == expected, crew


@pytest.mark.parametrize("backend", ["local", "ray"])
def test_the_pool_changes_no_result_and_its_work_is_counted(bench, waves, backend):
    models, data = [{"kind": "ran-qr", "every": 100}], waves(3, 1500)
    expected = bench.run(models, data, "inline", cluster=ALONE), bench.read("facts")
    rows = bench.run(models, data, cluster={"backend": backend, "workers": 1, "mpi_ranks": 2})
    assert (rows, bench.read("facts")) == expected
    assert len(counts := bench.summary["pool"]["decompositions_per_rank"]) == 2
    assert sum(counts) > 30
    assert bench.summary["pool"]["waited_seconds"] > 0


def test_a_long_series_is_split_with_unchanged_results(bench, waves, monkeypatch):
    values = waves(1, 150_000)["s0"]
    values[::97] = values[5000:12_000] = values[:3] = np.nan
    models = [{"kind": "garbf", "update": "full", "centres": 9, "lags": 3}]
    tables = {"evaluate": {"horizon": 2, "baselines": []}}
    expected = bench.run(models, values, "alone", cluster=ALONE, **tables)

    submit, parts = Threads.submit, []
    monkeypatch.setattr(Threads, "submit", lambda *call: submit(*call) or parts.extend(call[1]))
    assert bench.run(models, values, cluster={"backend": "local", "workers": 3}, **tables) == expected
    assert len(parts) > 3
    assert all(task.part for task in parts)


def test_ctrl_c_stops_threads_in_mid_task(bench, waves, monkeypatch):
    submit, before = Threads.submit, threading.active_count()
    monkeypatch.setattr(Threads, "submit", lambda *call: submit(*call) or os.kill(os.getpid(), signal.SIGINT))
    for_hours = [{"kind": "garbf", "update": "full", "centres": 4000}]
    tables = {"cluster": {"backend": "local", "workers": 2}, "evaluate": {"baselines": []}}
    with pytest.raises(KeyboardInterrupt):
        bench.run(for_hours, waves(1, 16_000), **tables)
    assert threading.active_count() <= before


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
    rows = bench.run(["own_models:Threads"], np.zeros((3, 10_000)), cluster={"workers": 1})
    assert [row["mae"] for row in rows] == [1] * 10_000
    assert len(batches) < 100
