"""What a trivial (trial, series) pair costs: a whole `garbf run` on Ray, divided by its pairs."""

import tempfile
import time
from pathlib import Path

import joblib
import numpy as np

from benchmarks.harness import report
from benchmarks.sweep.rig import Timing, run, tune_seconds

PAIRS = 100_000


def trivial(trials: int, series: int, folder: Path) -> Timing:
    np.save(folder / "series.npy", np.random.default_rng(0).normal(size=(series, 16)))
    search = {"method": "random", "trials": trials, "space": {"rate": {"low": 0.01, "high": 1.0}}}
    job = {
        "data": {"path": "series.npy", "layout": "rows"},
        "models": [{"kind": "nlms", "lags": 2, "search": search}],
        "cluster": {"workers": 2},
    }
    return run(job, folder)


def peers() -> float:
    few, many = tune_seconds(
        lambda _: {"loss": 0.0}, *([{"n": n} for n in range(size)] for size in (20, 220))
    )
    report("Ray Tune, µs a further trial", (tune := (many - few) / 200) * 1e6)
    began = time.perf_counter()
    joblib.Parallel(n_jobs=2)(joblib.delayed(abs)(n) for n in range(PAIRS))
    report("joblib, which scores and stores nothing, µs a call", (time.perf_counter() - began) / PAIRS * 1e6)
    return tune


def main(folder: Path) -> None:
    tune = peers()
    least = min(trivial(2, 2, folder).seconds for _ in range(2))  # the first may compile
    report("a job of four pairs, seconds", least)
    timings = {trials: trivial(trials, PAIRS // trials, folder) for trials in (1, 100, 10_000, PAIRS)}
    for trials, timing in timings.items():
        report(f"{trials:,} × {PAIRS // trials:,} (trials × series), µs a pair", timing.seconds / PAIRS * 1e6)
        report("  of that, beyond the job of four", (timing.seconds - least) / PAIRS * 1e6)
        report(
            "  times cheaper than Tune, with our start counted and Tune's not",
            tune * PAIRS / timing.seconds,
            at_least=200,
        )
    million = trivial(1000, 1000, folder)
    report("a million pairs, MB in the driver", million.driver_mb, at_most=1000)
    report("a million pairs, times as long as 100,000", million.seconds / timings[100].seconds, at_most=12)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
