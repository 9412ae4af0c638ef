"""The models and inputs of the table."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

import garbf
from benchmarks.harness import fastest
from benchmarks.service.rig import create, signals
from garbf.arrays import Floats

SECONDS = 2  # of the kernel's time, for a large input
MOST_SAMPLES = 1_000_000
STREAMS = 50
FILES = ("run", "garbf run, local", "garbf run, ray", "garbf forecast")


class Case(NamedTuple):
    model: dict
    shape: str
    values: Floats
    """[series, time]"""
    interfaces: tuple[str, ...] | None = None
    """None for all."""


def label(model: dict) -> str:
    return " ".join(map(str, model.values()))


def kernel_seconds(model: dict, values: Floats) -> float:
    """For each sample, at the kernel's best: a series at a time, in one call. It is timed on a part."""
    part = values[: max(1, 20_000 // values.shape[1]), :100_000]
    bank, every = garbf.Bank(create(model), len(part)), np.arange(len(part))
    streams, times = every.repeat(part.shape[1]), []
    bank.compile()
    for _ in range(3):
        bank.reset(every)
        times += fastest(lambda: bank.advance(streams, part.ravel()), rounds=1)
    return min(times) / part.size


def _large(model: dict, streams: int) -> Floats:
    samples = min(SECONDS / kernel_seconds(model, signals(1, 3000)), MOST_SAMPLES)
    return signals(streams, int(samples / streams))


def kinds() -> Iterator[Case]:
    for model in [{"kind": kind} for kind in garbf.KINDS] + [{"kind": "garbf", "update": "full"}]:
        yield Case(model, "large", _large(model, STREAMS))


def shapes() -> Iterator[Case]:
    default = {"kind": "garbf"}
    yield Case(default, "one long series", signals(1, 10_000_000), FILES)
    yield Case(default, "many short series", signals(100_000, 200), FILES[1:])
    for update in ("partial", "full"):
        for centres, lags in [(10, 3), (37, 11), (101, 50), (333, 29), (1000, 50)]:
            model = default | {"update": update, "centres": centres, "lags": lags}
            length = min(10**10 // centres**3 + 2 * centres, 100_000)
            yield Case(model, "one series", signals(1, length), ("step", "run"))
    for kind in garbf.KINDS:
        gaps, silence = signals(2, 30_000)[:, None]
        gaps[np.random.default_rng(0).random(gaps.shape) < 0.3] = np.nan
        silence[:, 1000:] = 0.0
        yield Case({"kind": kind}, "30% gaps", gaps, ("run",))
        yield Case({"kind": kind}, "long silence", silence, ("run",))
