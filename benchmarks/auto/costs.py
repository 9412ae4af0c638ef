"""What `auto` and `krls` cost: a step, a path, a stream's memory and the first compile. About 60 s."""

import os
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np

import garbf
from benchmarks.harness import fastest, plain, report, speech

FIRST_USE = "import garbf; model = garbf.create('auto'); model.run([1.0, 2.0, 4.0]); model.forecast(2)"


def steps():
    random = np.random.default_rng(0)
    signals = {
        "speech": speech()[0],
        "noise": random.normal(size=10_000),
        "chaos": garbf.signals.mackey_glass(10_000),
    }
    for name, series in signals.items():
        oracle = partial(plain().full, series[:1150], 100, 50, 0.01)  # 1,000 steps
        full, auto = fastest(oracle, partial(run, "auto", series), rounds=3)
        report(f"auto on {name}, µs a step", 1e6 * auto / len(series))
        report(f"auto on {name}, share of plain.full", auto / len(series) / (full / 1000), at_most=1 / 3)
    for kind, params in (("krls", {}), *(("auto", {"budget": budget}) for budget in (0, 16, 64))):
        (seconds,) = fastest(partial(run, kind, signals["speech"], **params), rounds=3)
        report(f"{kind} {params} on speech, µs a step", 1e6 * seconds / len(signals["speech"]))


def run(kind, series, **params):
    garbf.create(kind, **params).run(series)


def paths():
    for length, ahead in ((30, 6), (200, 24), (1000, 48)):
        shape = (20_000 // length, length)
        values = (
            50 + np.random.default_rng(0).normal(size=shape).cumsum(axis=1) + 5 * (np.arange(length) % 12)
        )
        bank, streams = garbf.Bank(garbf.create("auto"), len(values)), np.arange(len(values))
        bank.advance(streams.repeat(length), values.ravel())
        (seconds,) = fastest(partial(bank.forecast_intervals, streams, ahead))
        report(f"{ahead} steps after {length} samples, ms a series", 1e3 * seconds / len(values))
    report("kB a stream", bank.nbytes / len(bank) / 1000)


def first_compile():
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"GARBF_CACHE": folder}
        start = partial(subprocess.run, [sys.executable, "-c", FIRST_USE], env=environment, check=True)
        report("first step and path with an empty cache, s", *fastest(start, rounds=1), at_most=60)


if __name__ == "__main__":
    steps()
    paths()
    first_compile()
