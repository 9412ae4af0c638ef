"""What the drills on the testbed share: a job, the `garbf` command, and the comparison of tables."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from garbf.signals import GENERATORS

_JOB = """
[data]
path = "series/*.npy"

[[models]]
kind = "ran-qr"
lags = [0, 6, 12, 18]
grid = { every = [100, 150, 200], energy = [0.999, 0.9999], overlap = [0.4, 0.5] }

[[models]]
kind = "drift:Drift"

[evaluate]
horizon = 6
warmup = 400

[cluster]
mpi_ranks = 2
mpi_timeout = 10.0
"""
# While ~/hold exists, this last trial stalls and says so, which gives a drill time to act.
_CLASS = """
import time
from pathlib import Path

HOLD = Path.home() / "hold"


class Drift:
    def __init__(self, horizon=1):
        self.horizon, self.last = horizon, 0.0

    def step(self, value):
        while not self.last and HOLD.exists():
            HOLD.with_name("held").touch()
            time.sleep(0.1)
        slope, self.last = value - self.last, value
        return value + self.horizon * slope
"""
HOLD, HELD = Path.home() / "hold", Path.home() / "held"
failures = []


def write_job(folder: Path, length: int) -> Path:
    """A job with its own data files and its own class, in `folder`."""
    (folder / "series").mkdir(parents=True)
    for seed in range(6):
        np.save(folder / "series" / f"{seed}.npy", GENERATORS["mackey-glass"](length, seed=seed))
    (folder / "drift.py").write_text(_CLASS)
    (folder / "job.toml").write_text(_JOB)
    return folder / "job.toml"


def launch(*arguments: object, **options) -> subprocess.Popen:
    command = [sys.executable, "-m", "garbf_jobs", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options)


def garbf(*arguments: object, code: int | None = 0, **options) -> str:
    """The output of a command that must exit with `code`, if that is given."""
    process = launch(*arguments, **options)
    output = process.communicate()[0]
    if code not in (None, process.returncode):
        sys.exit(f"garbf {arguments} exited with {process.returncode}:\n{output}")
    return output


def scores(out: Path) -> list[dict]:
    return pq.read_table(out / "metrics.parquet").drop_columns(["seconds", "us_per_step"]).to_pylist()


def summary(out: Path) -> dict:
    return json.loads((out / "run.json").read_text())


def single_machine_scores(job: Path) -> list[dict]:
    out = job.parent / "single"
    garbf("run", job, "--out", out, "--set=cluster.backend=local", "--set=cluster.mpi_ranks=0")
    return scores(out)


def check(claim: str, holds: object) -> None:
    print(f"{'ok    ' if holds else 'FAILED'}  {claim}", flush=True)
    if not holds:
        failures.append(claim)
