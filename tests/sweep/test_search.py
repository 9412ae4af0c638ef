import numpy as np
import pytest

import garbf_jobs

GRID = {"kind": "garbf", "grid": {"centres": [2, 8, 30], "lags": [1, 3, 6], "ridge": [1e-2, 1.0, 100.0]}}


def test_halving_continues_its_survivors_to_the_full_grids_scores(bench, waves):
    data, evaluate = waves(3, 2000), {"window": 300, "forecasts": True, "baselines": []}
    whole = bench.run([GRID], data, "grid", evaluate=evaluate)
    best, details = bench.summary["winner"], {name: bench.read(name) for name in ("windows", "forecasts")}

    rows = bench.run([GRID], data, evaluate=evaluate, halving={"rounds": 2})
    finished = [row for row in rows if row["status"] == "ok"]
    assert len(finished) == 3 * 3
    assert all(row in whole for row in finished)
    assert {row["status"] for row in rows} == {"ok", "stopped: by halving"}
    assert bench.summary["winner"] == best
    assert bench.summary["cost"]["steps"] == sum(row["n_scored"] + 1 for row in rows)  # none is replayed
    for name, table in details.items():
        assert [row for row in bench.read(name) if row["trial"] == best] == [
            r for r in table if r["trial"] == best
        ]

    assert bench.run([GRID], data, evaluate=evaluate, halving={"rounds": 2}) == rows
    assert bench.summary["cost"]["steps"] == 0


def test_a_stopped_trial_keeps_no_rows_from_a_run_that_took_it_further(bench):
    def forecasts(offsets, out):
        models = [{"kind": "own_models:Offset", "grid": {"by": offsets}}]
        bench.run(models, np.arange(200.0), out, evaluate={"forecasts": True}, halving={"rounds": 1})
        return sorted(map(str, bench.read("forecasts")))

    forecasts([3, 4, 5], "out")
    assert forecasts([3, 4, 1], "out") == forecasts([3, 4, 1], "fresh")


def test_tpe_homes_in_and_repeats_itself(bench):
    search = {"method": "tpe", "trials": 40, "round": 4, "space": {"by": {"low": -20.0, "high": 20.0}}}
    models = [{"kind": "own_models:Offset", "search": search}]
    rows = bench.run(models, np.arange(30.0))
    assert np.median([row["mae"] for row in rows[-16:]]) < 5  # blind draws would have 10
    assert bench.run(models, np.arange(30.0), "other") == rows
    search["trials"] = 44
    assert bench.run(models, np.arange(30.0))[:40] == rows
    assert bench.summary["cost"]["steps"] == 4 * 30


def test_the_winner_runs_as_it_is_from_anywhere(bench, waves):
    np.save(bench.folder / "wave.npy", waves(1)["s0"])
    job = bench.job([GRID, "own_models:Offset"], data={"path": "wave.npy"}, evaluate={"horizon": 2})
    rows = bench.untimed(garbf_jobs.run(job, bench.out))
    (again,) = bench.untimed(garbf_jobs.run(bench.out / "winner.toml"))
    assert again | {"trial": bench.summary["winner"]} in rows


def test_a_hung_trial_times_out_and_the_rest_go_on(bench):
    models = [{"kind": "own_models:Fussy", "trouble": "hang"}, "last"]
    rows = bench.run(models, np.arange(2000.0), limits={"trial_seconds": 0.5})
    assert [row["status"].partition(":")[0] for row in rows] == ["timed out", "ok"]


@pytest.mark.parametrize("halving", [None, {}])
def test_a_job_stops_at_its_budget_and_says_what_is_unfinished(bench, halving):
    models = [
        {"kind": "own_models:Fussy", "trouble": "hang"},
        {"kind": "own_models:Fussy", "trouble": "hang on"},
    ]
    rows = bench.run(models, np.arange(2000.0, 2100), limits={"job_seconds": 0.3}, halving=halving)
    assert [row["status"].partition(":")[0] for row in rows] == ["unfinished"] * 2
    assert bench.summary["winner"] is None
