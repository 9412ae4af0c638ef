"""`garbf inspect`, `init` and `forecast`."""

import json
from pathlib import Path

import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from numpy.testing import assert_allclose

import garbf
from garbf_jobs.data import load
from garbf_jobs.job import load_job

SALES = "shop,date,sold\n" + "".join(
    f"{shop},2024-01-{day:02},{-999 if day == 3 else day + bonus}\n"
    for shop, bonus in (("=1+1", 0), ("\u202eb", 100))
    for day in (1, 2, 3, 4, 6, 7)
)


@pytest.fixture(autouse=True)
def sales(tmp_path):
    (tmp_path / "sales.csv").write_text(SALES)


def test_inspect_names_the_flag_that_settles_a_doubt(command):
    shown = command("inspect", "sales.csv").stdout
    assert "2 series, 14 samples, 2 of them gaps" in shown
    assert "--missing -999" in shown
    assert "\u202e" not in shown
    described = json.loads(command("inspect", "sales.csv", "--missing", "-999", "--json").stdout)
    assert described["series"][0] == {
        "series": "=1+1",
        "rows": 6,
        "length": 7,
        "gaps": 2,
        "repeats": 0,
        "step": "1 day",
        "start": "2024-01-01 00:00:00",
        "end": "2024-01-07 00:00:00",
        "first": 1,
        "last": 7,
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("inspect absent.csv", "no file matches"),
        ("inspect sales.csv --columns sol", "Did you mean 'sold'"),
        ("inspect sales.csv --timezone Rome", "--timezone"),
        ("init sales.csv --out sales.csv", "exists"),
        ("forecast *.csv --steps 1 --model last --out sales.csv", "overwrite"),
        ("forecast sales.csv --steps 1 --coverage 90", "between 0 and 1"),
        ("forecast sales.csv --steps 1 --model seasonal --param seson=2", "season"),
    ],
)
def test_bad_input(command, arguments, message):
    result = command(*arguments.split())
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
    assert Path("sales.csv").read_text() == SALES


@pytest.mark.parametrize(("arguments", "gaps"), [("sales.csv --missing -999 --columns 3", 4), ("", 0)])
def test_init_writes_a_job(command, arguments, gaps):
    assert command("init", *arguments.split(), "--out", "jobs/first.toml").returncode == 0
    job = load_job("jobs/first.toml")
    assert load(job.data, job.folder).gaps().sum() == gaps
    assert all(garbf.create(spec.kind, **params) for spec in job.models for params in spec.combinations())


def test_forecast_as_csv(command):
    shown = command("forecast", "sales.csv", "--steps", 2, "--model", "last", "--missing", -999).stdout
    rows = pyarrow.csv.read_csv(pyarrow.py_buffer(shown.encode())).to_pydict()
    assert list(rows) == ["series", "step", "time", "forecast", "lower", "upper"]
    assert rows["series"][0] == "'=1+1"
    assert list(map(str, rows["time"])) == ["2024-01-08", "2024-01-09"] * 2
    assert (rows["step"], rows["forecast"]) == ([1, 2, 1, 2], [7, 7, 107, 107])
    assert np.all(np.less(rows["lower"], rows["forecast"]) & np.greater(rows["upper"], rows["forecast"]))


def test_names_are_verbatim_in_parquet_and_a_new_series_has_times(command):
    names = ["007", "7", "NA", "=1+1", "<script>"]
    rows = "".join(f"{name},2024-02-01,1\n" for name in names)
    Path("long.csv").write_text("unique_id,ds,y\n007,2024-01-01,3\n" + rows)
    command("forecast", "long.csv", "--steps", 1, "--model", "last", "--out", "next.parquet")
    found = pq.read_table("next.parquet").to_pydict()
    assert found["series"] == names
    assert list(map(str, found["time"])) == ["2024-03-01"] * 5


def test_forecasts_are_the_models_own_on_any_number_of_threads(command):
    table = np.random.default_rng(0).normal(size=(20_000, 6)).cumsum(axis=0)
    table[:, 4] = np.nan
    np.save("walks.npy", table)
    for workers in 1, 3:
        flags = f"--steps 3 --model rls --covariates 6 --workers {workers} --out {workers}.parquet"
        result = command("forecast", "walks.npy", *flags.split())
        assert "no values" in result.stderr
    assert pq.read_table("1.parquet") == pq.read_table("3.parquet")
    found = pq.read_table("3.parquet")["forecast"].to_numpy().reshape(5, 3)
    model = garbf.create("rls")
    model.run(table[:, 3], table[:, 5:])
    assert_allclose(found[3:], [model.forecast(3), [np.nan] * 3], rtol=1e-12)


def test_a_code_that_keeps_coming_back_must_be_settled(command):
    Path("air.csv").write_text("co\n" + "2.5\n3\n1.5\n4\n-200\n" * 3)
    assert "--missing -200" in command("inspect", "air.csv").stdout
    forecast = ("forecast", "air.csv", "--steps", 1, "--model", "last", "--out", "-")
    refused = command(*forecast)
    assert (refused.returncode, "--missing -200" in refused.stderr) == (2, True)
    assert '"co",1,4,' in command(*forecast, "--missing", -200).stdout
    assert '"co",1,-200,' in command(*forecast, "--missing", "").stdout
    command("init", "air.csv", "--missing", "")
    assert load(load_job("job.toml").data).gaps().sum() == 0


@pytest.mark.parametrize(
    ("unit", "count", "season"), [("h", 200, 24), ("D", 60, 7), ("M", 60, 12), ("M", 30, 1), ("Y", 60, 1)]
)
def test_init_takes_the_season_from_the_calendar(command, unit, count, season):
    times = (np.datetime64("2000", unit) + np.arange(count)).astype("M8[s]")
    Path("load.csv").write_text("time,load\n" + "".join(f"{time},2.5\n" for time in times))
    command("init", "load.csv")
    assert load_job("job.toml").evaluate.season == season


def test_the_seasonal_model_repeats_the_year_of_monthly_data(command):
    rows = "".join(f"{2020 + at // 12}-{at % 12 + 1:02},{at}.5\n" for at in range(36))
    Path("monthly.csv").write_text("month,sold\n" + rows)
    assert (
        ",2023-01-01,24.5," in command("forecast", "monthly.csv", "--steps", 1, "--model", "seasonal").stdout
    )
