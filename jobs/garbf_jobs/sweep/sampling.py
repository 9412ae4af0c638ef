"""Seeded draws from a search space. Asking for more keeps the earlier ones, so a search can be extended."""

import math
import warnings
from typing import Any

import numpy as np

from garbf_jobs.job.tables import Params, Range, Search


def draw(search: Search) -> list[Params]:
    random = np.random.default_rng(search.seed)
    if search.method == "random":
        points = random.random((search.trials, len(search.space)))
    else:
        from scipy.stats.qmc import Sobol

        with warnings.catch_warnings(action="ignore"):  # that the count is no power of two
            points = Sobol(len(search.space), rng=random).random(search.trials)
    return [_at(search, point) for point in points.tolist()]


def extremes(search: Search) -> list[Params]:
    """Settings that between them hold every bound and every choice."""
    count = max(2 if isinstance(axis, Range) else len(axis) for axis in search.space.values())
    return [_at(search, [share] * len(search.space)) for share in np.linspace(0, 1, 2 * count).tolist()]


def _at(search: Search, point: list[float]) -> Params:
    return {
        name: _along(axis, share) for (name, axis), share in zip(search.space.items(), point, strict=True)
    }


def _along(axis: Range | list[Any], share: float) -> Any:
    if not isinstance(axis, Range):
        return axis[min(int(share * len(axis)), len(axis) - 1)]
    low, high = axis.low, axis.high + axis.whole  # each whole number owns the stretch up to the next
    value = low * (high / low) ** share if axis.log else low + (high - low) * share
    return min(math.floor(value), axis.high) if axis.whole else min(float(value), float(axis.high))
