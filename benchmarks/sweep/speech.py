"""A real sweep, 240 settings on eight clips: on one worker and two, beside Ray Tune, and with halving."""

import itertools
import tempfile
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from benchmarks.harness import data, plain, report, speech
from benchmarks.sweep.rig import Timing, kernel_seconds, run, tune_seconds

GRID = {
    "update": ["partial", "full"],
    "centres": [10, 25, 50, 100],
    "lags": [5, 10, 20, 30, 50],
    "ridge": [1e-4, 1e-3, 1e-2, 0.03, 0.1, 1.0],
}
SETTINGS = [dict(zip(GRID, values, strict=True)) for values in itertools.product(*GRID.values())]


def sweep(folder: Path, workers: int, **tables) -> Timing:
    job = {
        "data": {"path": str(data() / "speech" / "*.wav")},
        "models": [{"kind": "garbf", "level": "zero", "grid": GRID}],
        "evaluate": {"warmup": 400, "metric": "snr_db"},
        "cluster": {"workers": workers},
    }
    return run(job | tables, folder)


def tune_on_plain() -> float:
    """Tune's time for the whole sweep, from a sample of settings on one clip each, less Tune's start."""
    clips = speech()

    def trial(setting: dict) -> dict:
        if not setting:
            return {"loss": 0.0}
        clip, update = clips[setting["clip"]], getattr(plain(), setting["update"])
        forecasts = update(clip, setting["centres"], setting["lags"], setting["ridge"])
        return {"loss": plain().error_db(clip, forecasts)}

    # Every combination that bears on the cost, dearest first so that both actors end together.
    sample = [setting | {"clip": n % len(clips)} for n, setting in enumerate(SETTINGS[:: len(GRID["ridge"])])]
    start, sampled = tune_seconds(trial, [{}, {}], sorted(sample, key=lambda setting: -setting["centres"]))
    return (sampled - start) * len(SETTINGS) * len(clips) / len(sample)


def ranking(timing: Timing) -> list[dict]:
    return [row for row in pq.read_table(timing.out / "ranking.parquet").to_pylist() if row["rank"]]


def main(folder: Path) -> None:
    idle = {"models": [{"kind": "garbf"}], "evaluate": {"end": 20}}
    sweep(folder, 2, **idle)  # compiles
    one, two, halved = sweep(folder, 1), sweep(folder, 2), sweep(folder, 2, halving={})
    report("two workers, seconds", two.seconds)
    report("two workers, times as fast as one", one.seconds / two.seconds, at_least=1.8)
    starts = [sweep(folder, workers, **idle).seconds for workers in (1, 2)]
    report("  less the time to start and stop", (one.seconds - starts[0]) / (two.seconds - starts[1]))
    bare = [kernel_seconds({"update": "full"}, np.array(speech()), threads) for threads in (1, 2)]
    report("  bare kernels on two cores, times as fast as on one", bare[0] / bare[1])
    report("two workers, times as fast as Tune over plain.py", tune_on_plain() / two.seconds, at_least=15)
    grid, finishers = ([row["overall"] for row in ranking(timing)] for timing in (two, halved))
    report("halving's winner, dB below the grid's winner", grid[0] - finishers[0], at_most=0.1)
    # Winners are chosen before the holdout, so neither need be the best over whole clips.
    report("halving's best finisher, dB below the best in hindsight", max(grid) - max(finishers), at_most=0.1)
    report("the grid's own winner, dB below the best in hindsight", max(grid) - grid[0])
    report("halving, share of the steps", halved.cost["steps"] / two.cost["steps"], at_most=0.25)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
