import itertools
import json

import numpy as np
import pytest
from scipy import stats

import garbf
import garbf_jobs

RAMP = np.arange(100.0)
SMALL = {"kind": "garbf", "centres": 12, "lags": 4}


def test_metrics_are_those_of_the_models_own_forecasts(bench, waves):
    data = waves()
    rows = bench.run([SMALL], data, evaluate={"horizon": 3, "warmup": 50, "end": 450, "window": 150})
    for row, values in zip(rows, data.values(), strict=True):
        errors = values[50:450] - garbf.create("garbf", centres=12, lags=4, horizon=3).run(values)[47:447]
        naive = np.abs(np.diff(values))[49:449]
        assert row["n_scored"] == 400
        assert row["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
        assert row["selection"] == pytest.approx(np.abs(errors[:300]).mean() / naive[:300].mean())
        assert row["holdout"] == pytest.approx(np.abs(errors[300:]).mean() / naive[300:].mean())
    windows = [window for window in bench.read("windows") if window["series"] == "s2"]
    assert [(window["start"], window["stop"]) for window in windows] == [(50, 200), (200, 350), (350, 450)]
    assert windows[1]["mae"] == pytest.approx(np.abs(errors[150:300]).mean())


@pytest.mark.parametrize("model", [SMALL, {"kind": "garbf", "centres": 12, "select_lags": {"count": 3}}])
def test_nothing_looks_ahead(bench, waves, model):
    one = waves(1, 800)["s0"]
    other = np.concatenate([one[:501], 1e6 * one[501:]])
    bench.run([model], {"a": one, "b": other}, evaluate={"forecasts": True, "warmup": 502, "horizon": 2})
    made = {name: [row for row in bench.read("forecasts") if row["series"] == name] for name in "ab"}
    assert [row["forecast"] for row in made["a"][:501]] == [row["forecast"] for row in made["b"][:501]]
    assert made["a"][501]["forecast"] != made["b"][501]["forecast"]
    assert [row["actual"] for row in made["a"]] == [*one[2:], None, None]


def test_last_on_a_ramp_errs_by_the_horizon(bench):
    rows = bench.run(["last"], RAMP, evaluate={"horizon": [1, 2, 3]})
    assert [(row["horizon"], row["mae"]) for row in rows] == [(1, 1), (2, 2), (3, 3)]


def test_intermittent_demand_is_ranked_with_finite_metrics(bench):
    rows = bench.run(["last", {"kind": "seasonal", "season": 6}], np.tile([0, 0, 3, 0, 5, 0.0], 50))
    assert all(abs(value) < 1e3 for row in rows for value in row.values() if isinstance(value, float))
    assert [row["model"] for row in bench.read("ranking")] == ["seasonal", "last"]


def test_a_perfect_forecast_wins_on_snr_though_its_snr_is_null(bench):
    rows = bench.run(
        [{"kind": "own_models:Offset", "grid": {"by": [0.9, 1]}}], RAMP, evaluate={"metric": "snr_db"}
    )
    assert rows[1]["snr_db"] is None
    assert bench.summary["winner"] == 1


def test_a_constant_has_no_mase_and_is_ranked_by_mae(bench):
    rows = bench.run([{"kind": "own_models:Offset", "grid": {"by": [1, 0]}}], np.full(100, 7.0))
    assert [(row["status"], row["mase"]) for row in rows] == [("ok", None)] * 2
    assert bench.summary["winner"] == 1


def test_the_same_trial_wins_a_tie_in_any_order_of_arrival(bench):
    offsets = [{"kind": "own_models:Offset", "by": by} for by in (0.0, 0.5, 1.5)]
    models = [{"kind": "own_models:Fussy", "trouble": "nan"}, *offsets]
    for turn, order in enumerate(itertools.islice(itertools.permutations(models), 0, None, 5)):
        for model in order:
            bench.run([model], RAMP + 2000, f"out{turn}")
        rows = bench.run(models, RAMP + 2000, f"out{turn}")
        assert [row["mase"] for row in rows] == [None, 1.0, 0.5, 0.5]
        assert (bench.summary["winner"], bench.summary["cost"]["steps"]) == (2, 0)


@pytest.mark.parametrize(
    ("trouble", "status"),
    [("raise", "failed: ArithmeticError: too hard"), ("nan", "diverged"), ("1e30", "diverged")],
)
def test_failing_on_a_hard_series_gains_nothing(bench, trouble, status):
    data = {"easy": RAMP, "hard": RAMP * 50, "easy too": RAMP + 1}
    rows = bench.run([{"kind": "own_models:Fussy", "trouble": trouble}, "last"], data)
    assert [row["status"][: len(status)] for row in rows[:3]] == ["ok", status, "ok"]
    first, last = bench.read("ranking")
    assert (first["model"], first["rank"]) == ("last", 1)
    assert (last["rank"], last["selection"], last["n_failed"], last["status"]) == (
        None,
        None,
        1,
        rows[1]["status"],
    )


def test_a_series_that_falls_still_is_no_divergence(bench):
    rows = bench.run(["last"], np.append(1e3, 1e-9 * RAMP))
    assert (rows[0]["status"], rows[0]["mase"]) == ("ok", 1)


def test_a_short_series_is_listed_with_what_it_needs(bench):
    rows = bench.run(["last"], {"a": RAMP, "b": RAMP[:1], "c": RAMP, "d": RAMP * np.nan})
    assert [row["status"] for row in rows[:3]] == ["ok", "too short: needs 2 samples, found 1", "ok"]
    assert rows[3]["status"].startswith("unscored")
    assert bench.summary["winner"] == 0


def test_the_holdout_takes_no_part_in_the_choice(bench):
    values = np.concatenate([RAMP[:76], 75 - 9 * RAMP[1:26]])
    bench.run([{"kind": "own_models:Offset", "grid": {"by": [-9, 1]}}], values, evaluate={"metric": "mae"})
    winner = bench.read("ranking")[0]
    assert (winner["trial"], winner["selection"], winner["holdout"]) == (1, 0, 10)
    assert winner["skill"] == pytest.approx(1 - 10 / 9)


@pytest.mark.parametrize("count", [4, 40, 2500])
def test_skill_has_the_interval_that_its_spread_implies(bench, count):
    slopes = np.random.default_rng(1).uniform(1.5, 4, count)
    data = {f"s{i}": RAMP[:9] * slope for i, slope in enumerate(slopes)}
    bench.run([{"kind": "own_models:Offset", "by": 1}], data)
    row, logs = bench.read("ranking")[0], np.log(1 - 1 / slopes)
    assert row["skill"] == pytest.approx(1 - np.exp(logs.mean()))
    half = stats.t.ppf(0.975, count - 1) * stats.sem(logs)
    assert np.log((1 - row["skill_low"]) / (1 - row["skill_high"])) == pytest.approx(2 * half, rel=0.15)
    shown = bench.summary["shown"]["series"]
    assert (shown[0], shown[-1]) == (f"s{slopes.argmin()}", f"s{slopes.argmax()}")
    assert {row["series"] for row in bench.read("excerpts")} == set(shown)
    assert {row["trial"] for row in bench.read("curves")} == {0, -1}


def test_coverage_is_the_share_of_values_inside_the_saved_intervals(bench, waves):
    (row,) = bench.run([SMALL], waves(1, 3000), evaluate={"coverage": 0.8, "warmup": 200, "forecasts": True})
    inside = [made["lower"] <= made["actual"] <= made["upper"] for made in bench.read("forecasts")[199:-1]]
    assert row["coverage"] == pytest.approx(np.mean(inside))
    assert row["coverage"] == pytest.approx(0.8, abs=0.04)


def test_covariates_reach_the_model(bench):
    driver = np.random.default_rng(0).normal(size=200)
    job = bench.job(["own_models:Follower"], data={"columns": "y", "covariates": "x"})
    assert garbf_jobs.run(job, data={"x": driver, "y": np.roll(driver, 1)})["mae"].to_pylist() == [0]


def test_lags_are_selected_for_each_series(bench):
    data = {str(lag): np.random.default_rng(lag).normal(size=900) for lag in (2, 7)}
    for lag, values in data.items():
        for t in range(8, 900):
            values[t] += 0.9 * values[t - 1 - int(lag)]
    bench.run([{"kind": "garbf", "centres": 12, "select_lags": {"count": 1}}], data, evaluate={"warmup": 800})
    assert [json.loads(row["facts"])["lags"] for row in bench.read("facts")] == [[2], [7]]


def test_facts_are_recorded_over_time(bench):
    bench.run(["last"], {"a": RAMP, "b": RAMP[:50]}, evaluate={"facts_every": 40})
    found = [(row["series"], json.loads(row["facts"])["samples"]) for row in bench.read("facts")]
    assert found == [("a", 40), ("a", 80), ("a", 100), ("b", 40), ("b", 50)]
