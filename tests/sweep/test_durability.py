import importlib
import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import garbf
import garbf_jobs
from garbf.errors import InputError
from garbf_jobs.results.folder import claim

RAMP = np.arange(100.0)
SAMPLE = Path(__file__).with_name("sample")


def nlms(*lags):
    return [{"kind": "nlms", "grid": {"lags": list(lags)}}]


def command(*arguments, cwd=None):
    return subprocess.run(
        [sys.executable, "-m", "garbf_jobs", "run", *map(str, arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
    )


def test_a_wider_grid_and_more_series_run_only_what_is_new(bench, waves):
    data = waves(3)
    bench.run(nlms(2, 4), {"s1": data["s1"]})
    rows = bench.run(nlms(1, 2, 4), data)
    assert (bench.summary["cost"]["reused_results"], bench.summary["cost"]["steps"]) == (3, 9 * 600)
    assert rows == bench.run(nlms(1, 2, 4), data, "fresh")


def test_no_stale_result_is_reused(bench, waves, monkeypatch):
    data = waves(2)
    bench.run(nlms(2), data, evaluate={"forecasts": True})
    data["s1"][300] += 1
    for turn, evaluate in enumerate(
        [{"forecasts": True}, {}, {"warmup": 9}, {"end": 99}, {"season": 3}, {"holdout": 0.5}]
    ):
        fresh = bench.run(nlms(2), data, f"fresh{turn}", evaluate=evaluate)
        assert bench.run(nlms(2), data, evaluate=evaluate) == fresh
        assert (bench.out / "forecasts.parquet").exists() == (turn == 0)
    monkeypatch.setattr(garbf, "NUMERICS", garbf.NUMERICS + 1)
    bench.run(nlms(2), data)
    assert bench.summary["cost"]["reused_results"] == 0


def test_an_edit_to_a_users_class_is_noticed(bench):
    assert bench.run([{"kind": "own_models:Offset", "by": 3}], RAMP)[0]["mae"] == 2
    source = bench.folder / "own_models.py"
    source.write_text(source.read_text().replace("value + self.by", "value - self.by"))
    assert bench.run([{"kind": "own_models:Offset", "by": 3}], RAMP)[0]["mae"] == 4


def test_edits_are_noticed_in_modules_that_the_caller_imported_first(bench, monkeypatch):
    (bench.folder / "gain.py").write_text("BY = 3")
    source = "import gain\nclass Shifted:\n    def step(self, value):\n        return value + gain.BY"
    (bench.folder / "shifted.py").write_text(source)
    monkeypatch.syspath_prepend(bench.folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    importlib.import_module("shifted")
    for by in (5, 7):
        (bench.folder / "gain.py").write_text(f"BY = {by}")
        assert bench.run(["shifted:Shifted"], RAMP)[0]["mae"] == by - 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_same_command_finishes_an_interrupted_run(bench, number):
    np.save(bench.folder / "ramp.npy", np.arange(30_000.0) / 20)
    tripwire = {"kind": "own_models:Tripwire", "flag": str(bench.folder / "flag"), "number": int(number)}
    job = bench.job([*nlms(1, 2, 3), tripwire], data={"path": "ramp.npy"}, evaluate={"forecasts": True})
    del job["folder"]
    (bench.folder / "job.json").write_text(json.dumps(job))
    stopped = command(bench.folder / "job.json", "--out", bench.out, cwd="/")
    assert stopped.returncode in (130, -signal.SIGKILL)
    assert "Traceback" not in stopped.stderr

    rows = garbf_jobs.run(bench.folder / "job.json", bench.out)
    assert bench.summary["cost"]["reused_results"] > 0
    assert bench.untimed(rows) == bench.untimed(garbf_jobs.run(bench.folder / "job.json"))
    counts = duckdb.sql(
        f"SELECT count(*), count(DISTINCT (trial, index)) FROM '{bench.out}/forecasts.parquet'"
    )
    assert counts.fetchall() == [(4 * 30_000, 4 * 30_000)]


def test_a_second_launch_is_refused_and_names_the_first(bench):
    with claim(bench.out), pytest.raises(InputError, match=f"in use by process {os.getpid()} "):
        bench.run(["last"], RAMP)


def test_a_users_own_file_is_not_overwritten(bench):
    bench.out.mkdir()
    (bench.out / "forecasts.parquet").write_text("mine")
    with pytest.raises(InputError, match="would be lost"):
        bench.run(["last"], RAMP)


def test_a_missing_file_fails_before_anything_starts(bench):
    with pytest.raises(InputError, match=re.escape("absent.csv")):
        garbf_jobs.run(bench.job(["last"], data={"path": "absent.csv"}, cluster={}), bench.out)
    assert not bench.out.exists()


def test_a_stored_folder_is_read_and_a_later_format_is_refused(bench, monkeypatch):
    monkeypatch.setattr(garbf, "NUMERICS", 1)
    shutil.copytree(SAMPLE, bench.out)
    stored = bench.read("metrics")
    assert bench.run(["last"], RAMP[:8]) == stored
    assert bench.summary["cost"]["steps"] == 0
    assert pd.read_parquet(bench.out / "metrics.parquet")["mae"].tolist() == [1]

    with sqlite3.connect(bench.out / "journal.sqlite") as journal:
        journal.execute("PRAGMA user_version=2")
    journal.close()
    with pytest.raises(InputError, match="format 2"):
        bench.run(["last"], RAMP)
