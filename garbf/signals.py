"""Seeded test signals."""

import math
from collections.abc import Callable

import numpy as np

from garbf.arrays import Floats
from garbf.compiled import Kernel, inlined
from garbf.errors import InputError

_SUBSTEPS = 10  # integration steps for each sample


def mackey_glass(
    length: int, seed: int = 0, delay: float = 17, start: float | None = None, discard: int = 1000
) -> Floats:
    """dx/dt = 0.2·x(t−delay) / (1 + x(t−delay)^10) − 0.1·x(t), sampled at whole t from `discard` on.

    x is `start` for t ≤ 0; the seed draws it from 0.5 to 1.5 unless it is given.
    """
    if not 0.1 <= delay <= 10_000 or discard < 0:
        raise InputError("mackey-glass needs a delay from 0.1 to 10,000, and a discard of 0 or more")
    level = np.random.default_rng(seed).uniform(0.5, 1.5) if start is None else start
    out = np.empty(discard + length)
    _integrate_mackey_glass(np.full(round(delay * _SUBSTEPS), float(level)), out)
    return out[discard:]


@Kernel
def _integrate_mackey_glass(delayed: Floats, out: Floats) -> None:
    """The decay is integrated exactly, and the delayed drive by the trapezoid rule."""
    step = 1 / _SUBSTEPS
    decay, x, at = math.exp(-0.1 * step), delayed[0], 0
    for sample in range(len(out)):
        out[sample] = x
        for _ in range(_SUBSTEPS):
            before = delayed[at]
            delayed[at] = x
            at = at + 1 if at + 1 < len(delayed) else 0
            after = delayed[at]
            x = decay * x + 0.1 * step * (decay * before / (1 + before**10) + after / (1 + after**10))


def lorenz(length: int, seed: int = 0, interval: float = 0.01, discard: int = 1000) -> Floats:
    """The x of the Lorenz system (σ = 10, ρ = 28, β = 8/3), sampled every `interval` from a seeded start."""
    if not 0 < interval <= 0.5 or discard < 0:
        raise InputError("lorenz needs an interval above 0 and up to 0.5, and a discard of 0 or more")
    x, y, z = np.random.default_rng(seed).normal((1, 1, 20))
    out = np.empty(discard + length)
    _integrate_lorenz(x, y, z, interval / _SUBSTEPS, out)
    return out[discard:]


@inlined
def _lorenz_slope(x: float, y: float, z: float) -> tuple[float, float, float]:
    return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z


@Kernel
def _integrate_lorenz(x: float, y: float, z: float, step: float, out: Floats) -> None:
    """The classical fourth-order Runge-Kutta rule."""
    half = step / 2
    for sample in range(len(out)):
        out[sample] = x
        for _ in range(_SUBSTEPS):
            a = _lorenz_slope(x, y, z)
            b = _lorenz_slope(x + half * a[0], y + half * a[1], z + half * a[2])
            c = _lorenz_slope(x + half * b[0], y + half * b[1], z + half * b[2])
            d = _lorenz_slope(x + step * c[0], y + step * c[1], z + step * c[2])
            x += step / 6 * (a[0] + 2 * b[0] + 2 * c[0] + d[0])
            y += step / 6 * (a[1] + 2 * b[1] + 2 * c[1] + d[1])
            z += step / 6 * (a[2] + 2 * b[2] + 2 * c[2] + d[2])


def nlar(length: int, seed: int = 0, noise: float = 0.1, drift: float = 0.001, regime: int = 2000) -> Floats:
    """x(t) = a·sin(b·x(t−1)) + c·tanh(x(t−2)) + noise·ε(t).

    (a, b, c) are drawn afresh every `regime` samples, and a swings by a fifth at `drift` radians a sample.
    """
    if regime < 1:
        raise InputError("nlar needs a regime of at least one sample")
    shocks, settings = np.random.default_rng(seed).spawn(2)
    out = noise * shocks.standard_normal(length)
    regimes = settings.uniform((0.8, 1.5, -0.9), (1.3, 2.5, -0.3), (length // regime + 1, 3))
    _iterate_nlar(regimes, int(regime), float(drift), out)
    return out


@Kernel
def _iterate_nlar(regimes: Floats, regime: int, drift: float, out: Floats) -> None:
    last, before = 0.5, 0.0
    for t in range(len(out)):
        a, b, c = regimes[t // regime, 0], regimes[t // regime, 1], regimes[t // regime, 2]
        out[t] += a * (1 + 0.2 * math.sin(drift * t)) * math.sin(b * last) + c * math.tanh(before)
        last, before = out[t], last


GENERATORS: dict[str, Callable[..., Floats]] = {"mackey-glass": mackey_glass, "lorenz": lorenz, "nlar": nlar}
