"""The time and size of `report.html`, for a small run and for a million results in three shapes."""

import json
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import garbf_jobs
from benchmarks.harness import fastest, report
from garbf_jobs.report import write_report

# What a run has loaded by the time that it writes its report.
_FIRST_CALL = """
import sys, time, pyarrow as pa, garbf_jobs.sweep.runner
pa.array([0])
began = time.perf_counter()
from garbf_jobs.report import write_report
write_report(sys.argv[1])
print(time.perf_counter() - began)
"""


def sweep(out: Path, trials: int, series: int, length: int) -> float:
    space = {"lags": {"low": 1, "high": 8}, "rate": {"low": 0.001, "high": 1.0, "log": True}}
    job = {"models": [{"kind": "nlms", "search": {"trials": trials, "space": space}}]}
    walks = np.random.default_rng(0).normal(size=(series, length)).cumsum(axis=1)
    table = pa.table({"unique_id": np.arange(series).repeat(length), "y": walks.ravel()})
    began = time.perf_counter()
    garbf_jobs.run(job | {"cluster": {"backend": "local"}}, out, table)
    return time.perf_counter() - began


def multiply_trials(source: Path, out: Path, times: int) -> None:
    """A folder with each trial so many times over: a million real ones would take too long to run."""
    shutil.copytree(source, out, ignore=shutil.ignore_patterns("journal.*"))
    summary = json.loads((out / "run.json").read_text())
    listed = sum(summary["statuses"].values())
    for name in ("ranking", "metrics"):
        table = pq.read_table(out / f"{name}.parquet")
        numbers = table["trial"].to_numpy()
        rows, copies = np.nonzero((numbers >= 0)[:, None] | (np.arange(times) == 0))
        if name == "metrics":
            rows, copies = rows[order := np.lexsort((rows, copies))], copies[order]
        table, renumbered = table.take(rows), pa.array(numbers[rows] + listed * copies)
        table = table.set_column(table.column_names.index("trial"), "trial", renumbered)
        pq.write_table(
            table, out / f"{name}.parquet", row_group_size=1 << 18, use_dictionary=["model", "status"]
        )


def measure(name: str, folder: Path, run_seconds: float | None = None) -> None:
    (seconds,) = fastest(partial(write_report, folder), rounds=3)
    report(f"{name}: seconds", seconds, at_most=2)
    report(f"{name}: MB", (folder / "report.html").stat().st_size / 1e6, at_most=6)
    if run_seconds:
        report(f"{name}: share of the run", seconds / run_seconds, at_most=0.1)


def main() -> None:
    with TemporaryDirectory() as scratch:
        small, square, wide, seed, tall = (Path(scratch, name) for name in "abcde")
        sweep(small, 5, 4, 2000)
        command = [sys.executable, "-c", _FIRST_CALL, str(small)]
        first = min(float(subprocess.check_output(command)) for _ in range(3))
        report("5 trials: seconds added to a run, with imports", first, at_most=0.2)
        measure("5 trials", small)
        measure("1,000 trials × 1,000 series", square, sweep(square, 1000, 1000, 20))
        measure("2 trials × 500,000 series", wide, sweep(wide, 2, 500_000, 12))
        sweep(seed, 1000, 1, 200)
        multiply_trials(seed, tall, 1000)
        measure("1,000,000 trials × 1 series", tall)


if __name__ == "__main__":
    main()
