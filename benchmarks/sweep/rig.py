"""Times whole `garbf run` commands, and Ray Tune beside them."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

import garbf
from benchmarks.drills import summary
from benchmarks.harness import fastest
from garbf_cluster import runtime
from garbf_cluster.spec import ClusterSpec

# The system's figure for a child's peak memory takes in its parent's and Ray's, so the driver prints its own.
_MEASURED = """
import atexit, garbf_jobs.cli
atexit.register(lambda: print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]))
garbf_jobs.cli.main()
"""


class Timing(NamedTuple):
    seconds: float
    """Of the whole command, from the interpreter's start to its exit."""
    driver_mb: float
    out: Path

    @property
    def cost(self) -> dict:
        return summary(self.out)["cost"]


def run(job: dict, folder: Path) -> Timing:
    """Run `job` into a new output folder. Its paths start from `folder`."""
    home = Path(tempfile.mkdtemp(dir=folder))
    (home / "job.json").write_text(json.dumps({"folder": str(folder)} | job))
    began = time.perf_counter()
    command = [sys.executable, "-c", _MEASURED, "run", home / "job.json", "--out", home / "out"]
    ended = subprocess.run(command, capture_output=True, text=True)
    seconds = time.perf_counter() - began
    if ended.returncode:
        sys.exit(f"garbf run exited with {ended.returncode}:\n{ended.stdout}{ended.stderr}")
    return Timing(seconds, int(ended.stdout.split()[-1]) / 1024, home / "out")


def kernel_seconds(params: dict, values: np.ndarray, threads: int) -> float:
    """The time for all of `values` shared among `threads`, from banks that are fed a part of them."""
    part = values[:1000, :200_000]
    every, samples = np.arange(len(part)), part.ravel()
    banks = [garbf.Bank(garbf.create("garbf", **params), len(part)) for _ in range(threads)]

    def feed(bank: garbf.Bank) -> None:
        bank.advance(every.repeat(part.shape[1]), samples)

    times = []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(4):
            for bank in banks:
                bank.reset(every)
            times += fastest(lambda: list(pool.map(feed, banks)), rounds=1)
    return min(times) * values.size / part.size / threads


def tune_seconds(trial: Callable[[dict], dict], *samples: list[dict]) -> list[float]:
    """Ray Tune's time for each list of settings, on two reused actors of a Ray that is already warm."""
    from ray import tune

    os.environ["TUNE_DISABLE_AUTO_CALLBACK_LOGGERS"] = "1"  # its fastest
    times = []
    with (
        tempfile.TemporaryDirectory() as folder,
        runtime.connect(ClusterSpec(workers=2)),
        # Tune sets a few variables that these trials never read, by a means that embedded Ray leaves out.
        patch.multiple("ray.tune.execution.class_cache", DEFAULT_ENV_VARS={}, ENV_VARS_TO_PROPAGATE=()),
    ):
        for settings in (samples[0][:2], *samples):
            began = time.perf_counter()
            tuner = tune.Tuner(
                lambda config: trial(config["setting"]),
                param_space={"setting": tune.grid_search(settings)},
                tune_config=tune.TuneConfig(reuse_actors=True),
                run_config=tune.RunConfig(storage_path=folder, verbose=0),
            )
            with redirect_stdout(StringIO()):
                results = tuner.fit()
            times.append(time.perf_counter() - began)
            assert len(results) == len(settings) and not results.errors
    return times[1:]
