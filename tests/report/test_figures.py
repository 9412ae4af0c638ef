import json

import numpy as np
import plotly.graph_objects as go
import pyarrow.parquet as pq
import pytest

import garbf


def ranked(page):
    return pq.read_table(page.folder / "ranking.parquet").to_pylist()


def named(traces, start):
    return next(trace for trace in traces if trace.get("name", "").startswith(start))


def test_plotly_knows_every_attribute(grid):
    assert len(grid.plots) == 13
    for plot in grid.plots:
        go.Figure(plot)


def test_forecasts_stand_beside_their_targets_on_the_best_and_worst_series(grid, waves):
    figures, winner = grid.figures("Forecast against actual"), ranked(grid)[0]
    cases = [(role, name, h) for h in (1, 4) for role, name in (("Best", "clean"), ("Worst", "noisy"))]
    assert list(figures) == [f"{role} series: {name}, {horizon} ahead" for role, name, horizon in cases]
    for traces, (_, name, horizon) in zip(figures.values(), cases, strict=True):
        made = garbf.create("nlms", horizon=horizon, **json.loads(winner["params"])).run(waves[name])
        actual, forecast = named(traces, "actual"), named(traces, f"#{winner['trial']} ")
        assert actual["x"] == forecast["x"] == list(range(200, 600))
        assert actual["y"] == waves[name][200:].tolist()
        assert forecast["y"] == pytest.approx(made[200 - horizon : -horizon])


def test_errors_and_horizons_are_drawn_for_the_baseline_too(grid, waves):
    curve = named(grid.figures("Error over time")["Worst series: noisy, 1 ahead"], "last")
    assert curve["x"] == (np.arange(100, 600, 10) + 4.5).tolist()
    assert curve["y"] == pytest.approx(np.ones(50))

    means = named(grid.figures("Horizon by horizon")[""], "last")
    mae = np.array([[abs(y[475:] - y[475 - h : -h]).mean() for h in (1, 2, 4)] for y in waves.values()])
    assert means["y"] == pytest.approx((mae / mae[:, :1]).mean(axis=0))


def test_rmse_stands_in_where_spans_are_too_short_for_the_metric(reported):
    page = reported([{"kind": "last"}], {"ramp": 2 * np.arange(600.0)}, evaluate={"metric": "segsnr_db"})
    assert page.figures("Error over time")["Series: ramp, 1 ahead"][0]["y"] == [2] * 50


def test_a_large_sweep_is_thinned_but_keeps_its_best_and_its_front(reported, waves):
    space = {"lags": {"low": 1, "high": 6}, "rate": {"low": 0.001, "high": 1.0, "log": True}}
    page = reported([{"kind": "nlms", "search": {"trials": 1600, "space": space}}], waves["fair"][:100])
    trials = ranked(page)

    figures = page.figures("Accuracy against parameters")
    assert list(figures) == ["nlms: lags", "nlms: rate"]
    _, dots, line, star = figures["nlms: lags"]
    scores = [(json.loads(row["params"])["lags"], row["selection"]) for row in trials if row["rank"]]
    assert line["y"] == [min(score for lags, score in scores if lags == value) for value in range(1, 7)]
    assert len(dots["x"]) < 500
    assert (star["x"][0], star["y"][0]) == scores[0]

    front, *dots = page.figures("Accuracy against cost")[""]
    points = np.array([(row["us_per_step"], row["selection"]) for row in trials])
    beaten = (points[:, None] > points[None]).all(axis=2).any(axis=1)
    assert {*front["y"]} == {*points[~beaten, 1]}
    assert sum(len(trace["x"]) for trace in dots) < len(trials)
    assert page.path.stat().st_size - len(page.scripts[1]) < 400_000


def test_many_series_are_all_counted_though_few_are_drawn(reported):
    slopes = np.where(np.arange(3000) < 1800, 1.0, -1.0)
    data = {"unique_id": np.arange(3000).repeat(10), "y": np.outer(slopes, np.arange(10)).ravel()}
    page = reported([{"kind": "shifted:Shifted", "by": 0.5}], data)
    assert "ahead on 1,800 of 3,000 series" in page.text("verdict")
    _, dots = page.figures("Series by series")[""]
    assert len(dots["y"]) == 1000
    assert dots["y"] == [0.5 if int(name) < 1800 else 1.5 for name in dots["text"]]


def test_trials_that_halving_stopped_are_drawn_and_are_no_failures(reported):
    models = [{"kind": "shifted:Shifted", "grid": {"by": [0.1, 0.3, 0.9]}}]
    page = reported(models, np.arange(300.0), halving={"rounds": 1})
    stopped, finished, *_ = page.figures("Accuracy against parameters")["shifted:Shifted: by"]
    assert (stopped["x"], finished["x"]) == ([0.3, 0.1], [0.9])
    assert stopped["y"] == pytest.approx([0.7, 0.9])
    assert "Halving stopped 2 trials" in page.text("ranking")
    assert not page.text("failures")


def test_units_and_lags_are_those_that_the_network_reported(reported):
    values = np.sin(np.arange(3000) / 9)  # needs fewer lags than a network starts with
    page = reported([{"kind": "ran-qr", "every": 50, "max_units": 20}], {"s": values})
    rows = pq.read_table(page.folder / "facts.parquet").to_pylist()
    facts = {row["index"]: json.loads(row["facts"]) for row in rows}
    assert len({tuple(fact["lags"]) for fact in facts.values()}) > 1

    (units,), (lags,) = page.figures("Units and lags over time").values()
    assert dict(zip(units["x"], units["y"], strict=True)) == {at: fact["units"] for at, fact in facts.items()}
    stretches = list(zip(lags["x"][::3], lags["x"][1::3], lags["y"][::3], strict=True))
    for at, fact in facts.items():
        assert {lag for start, stop, lag in stretches if start < at <= stop} == {*fact["lags"]}
