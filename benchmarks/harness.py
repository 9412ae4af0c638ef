"""What the benchmarks share: the public data, the reference code, timing and reporting."""

import importlib.util
import math
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

import numpy as np
import soundfile

from garbf.arrays import Floats


def data() -> Path:
    if "GARBF_DATA" not in os.environ:
        print("skipped: GARBF_DATA does not name the folder of public data sets")
        sys.exit()
    return Path(os.environ["GARBF_DATA"]).resolve()


def plain() -> ModuleType:
    """The predictors in plain NumPy, which are kept beside the data."""
    spec = importlib.util.spec_from_file_location("plain", data().parent / "reference" / "plain.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def speech() -> list[Floats]:
    return [soundfile.read(path, dtype=np.float64)[0] for path in sorted(data().glob("speech/*.wav"))]


def fastest(*calls: Callable[[], object], rounds: int = 5) -> list[float]:
    """The least seconds that each call took. Calls take turns, so that drift affects all alike."""
    least = [math.inf] * len(calls)
    for _ in range(rounds):
        for at, call in enumerate(calls):
            start = time.perf_counter()
            call()
            least[at] = min(least[at], time.perf_counter() - start)
    return least


def report(name: str, figure: float, at_least: float = -math.inf, at_most: float = math.inf) -> None:
    """Print a figure beside its target, if it has one."""
    bounds = [
        f"{sign} {bound:g}" for sign, bound in (("≥", at_least), ("≤", at_most)) if math.isfinite(bound)
    ]
    verdict = "met" if at_least <= figure <= at_most else "MISSED"
    target = f"  (target {' and '.join(bounds)}: {verdict})" if bounds else ""
    print(f"{name}: {figure:,.4g}{target}", flush=True)
