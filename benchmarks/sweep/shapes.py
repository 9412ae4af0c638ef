"""The share of the kernel's speed that a whole `garbf run` delivers, on very long and very many series.

Give `ray` or `local` to run one back end.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import report
from benchmarks.sweep.rig import Timing, kernel_seconds, run
from garbf.signals import GENERATORS

# Each model takes a little over 2 µs a step on its data, which is the hardest case that has a target.
CASES = {  # the model, the data's shape, and the cores that it can use
    "one series of 10 million": ({"centres": 160, "lags": 50}, (1, 10_000_000), 1),
    "one series of 10 million, split": ({"centres": 64, "lags": 20, "update": "full"}, (1, 10_000_000), 2),
    "100,000 series of 200": ({"centres": 80, "lags": 20, "update": "full"}, (100_000, 200), 2),
}


def timed(params: dict, values: np.ndarray, backend: str, folder: Path) -> Timing:
    np.save(folder / "series.npy", values)
    job = {
        "data": {"path": "series.npy", "layout": "rows"} if len(values) > 1 else {"path": "series.npy"},
        "models": [{"kind": "garbf"} | params],
        "cluster": {"backend": backend, "workers": 2},
    }
    return run(job, folder)


def main(folder: Path, backends: list[str]) -> None:
    signal = GENERATORS["nlar"](20_000_000)
    timed({}, signal[None, :100], "local", folder)  # compiles
    for name, (params, shape, cores) in CASES.items():
        values = signal[: shape[0] * shape[1]].reshape(shape)
        tenth = values[: shape[0] // 10] if shape[0] > 1 else values[:, : shape[1] // 10]
        kernel = kernel_seconds(params, values, 1)
        report(f"{name}: the kernel's µs a step", kernel / values.size * 1e6)
        if cores > 1:
            ceiling = kernel / cores / kernel_seconds(params, values, cores)
            report(f"  bare kernels on {cores} cores: share of {cores} × one core's speed", ceiling)
        for backend in backends:
            small, large = (timed(params, each, backend, folder) for each in (tenth, values))
            report(f"  {backend}: seconds", large.seconds)
            report(f"  {backend}: share of {cores} × one core's speed", kernel / cores / large.seconds, 0.7)
            report(f"  {backend}: times as long as a tenth", large.seconds / small.seconds, at_most=12)
            report(f"  {backend}: driver's MB above a tenth's", large.driver_mb - small.driver_mb)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), sys.argv[1:] or ["local", "ray"])
