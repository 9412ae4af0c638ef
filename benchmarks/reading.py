"""Reading tables into series, against Arrow's bare read of the same file and against a tenth of the rows.

Name shapes, or `csv` or `parquet`, as arguments to run only those.
"""

import sys
import tempfile
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.harness import fastest, report
from garbf_jobs.data import DataSpec, load
from garbf_jobs.data.spill import disk_folder

ROWS = 10_000_000
FORMATS = {"csv": (pyarrow.csv.write_csv, pyarrow.csv.read_csv), "parquet": (pq.write_table, pq.read_table)}
random = np.random.default_rng(0)


def minutes(steps: np.ndarray) -> np.ndarray:
    return np.datetime64("2020-01-01", "s") + 60 * steps


def readings(rows: int) -> np.ndarray:
    return random.normal(100, 20, rows).round(3)


def long_table(ids: np.ndarray, steps: np.ndarray) -> pa.Table:
    names = pa.array([f"meter-{number}" for number in range(ids.max() + 1)])
    return pa.table({"unique_id": names.take(ids), "ds": minutes(steps), "y": readings(len(ids))})


SHAPES: dict[str, Callable[[np.ndarray], pa.Table]] = {
    "single": lambda rows: pa.table({"time": minutes(rows), "value": readings(len(rows))}),
    "wide": lambda rows: pa.table({"time": minutes(rows)} | {name: readings(len(rows)) for name in "abcd"}),
    "jittered": lambda rows: pa.table(
        {"time": minutes(rows) + random.integers(0, 3, len(rows)), "value": readings(len(rows))}
    ),
    "long": lambda rows: long_table(*np.divmod(rows, 10_000)),
    "short": lambda rows: long_table(*np.divmod(rows, 200)),
    "interleaved": lambda rows: long_table(*np.divmod(rows, 1000)[::-1]),
    "holes": lambda rows: long_table(*np.divmod(rows + np.cumsum(random.random(len(rows)) < 0.01), 10_000)),
    "newest-first": lambda rows: long_table(*np.divmod(rows[::-1], 10_000)),
}


def bytes_used(spec: DataSpec) -> int:
    """The most that NumPy and Python held at once, and the values themselves, which may be on disk."""
    tracemalloc.start()
    size = load(spec).values.nbytes
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak + size


def measure(shape: str, format: str, folder: str) -> None:
    write, bare = FORMATS[format]
    small, large = (DataSpec(path=str(Path(folder, name))) for name in ("small", "large"))
    write(SHAPES[shape](np.arange(ROWS // 10)), small.path)
    write(SHAPES[shape](np.arange(ROWS)), large.path)
    calls = partial(bare, large.path), partial(load, large), partial(load, small)
    library, whole, tenth = fastest(*calls, rounds=2)
    report(f"{format}, {shape}: {whole:.2f} s, over the bare read", whole / library, at_most=2)
    report("  time for ten times the rows", whole / tenth, at_most=12)
    report("  memory for ten times the rows", bytes_used(large) / bytes_used(small), at_most=12)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=disk_folder()) as folder:
        for format in [name for name in FORMATS if name in sys.argv] or FORMATS:
            for shape in [name for name in SHAPES if name in sys.argv] or SHAPES:
                measure(shape, format, folder)
