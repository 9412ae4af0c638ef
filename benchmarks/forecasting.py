"""`garbf forecast` as a command: against the bare kernel, against a tenth of the input, and on a small file.

Arguments choose among `cold`, `small`, `text`, the models and the shapes. With none, all run.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

import garbf
from benchmarks.harness import fastest, report
from garbf_cluster.spec import usable_cores
from garbf_jobs import forecast
from garbf_jobs.data import DataSpec, load

STEPS = 24
SECONDS = 15  # of the kernel's time on one core, for each large input
MODELS = {"auto": {}, "garbf": {"update": "full", "centres": 100, "lags": 50}}
LENGTHS = {"single": None, "long": 10_000, "short": 200}


def table(series: int, length: int) -> pa.Table:
    ids, hours = np.divmod(np.arange(series * length), length)
    noise = np.random.default_rng(0).normal(size=len(ids))
    values = 50 + 10 * np.sin(2 * np.pi * hours / 24 + ids) + noise
    return pa.table({"unique_id": ids, "ds": np.datetime64("2020-01-01", "s") + 3600 * hours, "y": values})


def command(path: Path, kind: str = "auto", workers: int = 1, **environment: str) -> None:
    params = [f"--param={name}={value}" for name, value in MODELS[kind].items()]
    flags = [f"--steps={STEPS}", f"--model={kind}", f"--workers={workers}", f"--out={path}.out.parquet"]
    arguments = [sys.executable, "-m", "garbf_jobs", "forecast", path, *flags, *params]
    subprocess.run(arguments, check=True, env=os.environ | environment)


def kernel(kind: str, rows: pa.Table) -> None:
    """Only the learning: each series in turn through one stream, which is the kernel's best case."""
    bank = garbf.Bank(garbf.create(kind, **MODELS[kind]))
    series = rows["y"].to_numpy().reshape(rows["unique_id"][-1].as_py() + 1, -1)
    streams = np.zeros(series.shape[1], np.int64)
    for values in series:
        bank.reset([0])
        bank.advance(streams, values)


def measure(kind: str, shape: str, folder: Path) -> None:
    (trial,) = fastest(partial(kernel, kind, table(1, 5000)), rounds=2)
    samples = int(SECONDS / trial * 5000)
    paths = {}
    for share in 100, 10, 1:  # the first warms the kernels
        length = LENGTHS[shape] or samples // share
        rows = table(max(1, samples // share // length), length)
        pq.write_table(rows, paths.setdefault(share, folder / f"{share}.parquet"))
    command(paths[100], kind)
    cores = 1 if shape == "single" else usable_cores()
    bare, whole, tenth = fastest(
        partial(kernel, kind, rows),
        *(partial(command, paths[share], kind, cores) for share in (1, 10)),
        rounds=1,
    )
    name = f"{kind}, {shape}: {len(rows):,} samples at {1e6 * bare / len(rows):.1f} µs on {cores} cores"
    report(f"{name}, share of the kernel's throughput", bare / whole / cores, at_least=0.7)
    report("  time for ten times the input", whole / tenth, at_most=12)


def text(folder: Path) -> None:
    """With a model that costs next to nothing, against Arrow parsing the input and writing the result."""
    pyarrow.csv.write_csv(table(25_000, 200), source := folder / "large.csv")
    result, model = folder / "result.csv", garbf.create("last")

    def ours() -> None:
        dataset = load(DataSpec(path=str(source)))
        forecast.write(forecast.forecast(dataset, model, STEPS, 0.9, usable_cores()), result)

    ours()
    written = pyarrow.csv.read_csv(result)
    whole, parse, write = fastest(
        ours, partial(pyarrow.csv.read_csv, source), partial(pyarrow.csv.write_csv, written, result), rounds=2
    )
    report("CSV in and out, over the bare parse and write", whole / (parse + write), at_most=2)


if __name__ == "__main__":
    chosen = set(sys.argv[1:]) or {"cold", "small", "text", *MODELS}
    with tempfile.TemporaryDirectory() as name:
        pyarrow.csv.write_csv(table(3, 500), small := Path(name, "small.csv"))
        if "cold" in chosen:
            (first,) = fastest(partial(command, small, GARBF_CACHE=f"{name}/cache"), rounds=1)
            report("seconds for the first run, which compiles", first, at_most=60)
        if "small" in chosen:
            report("seconds for a small file", *fastest(partial(command, small), rounds=3), at_most=2)
        if "text" in chosen:
            text(Path(name))
        for kind in sorted(chosen & MODELS.keys()):
            for shape in sorted(chosen & LENGTHS.keys()) or LENGTHS:
                measure(kind, shape, Path(name))
