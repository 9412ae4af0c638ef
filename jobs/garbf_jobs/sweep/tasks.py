"""Cuts the work that is due into tasks, as the workers ask for them."""

from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from garbf.arrays import Integers
from garbf_cluster.spec import usable_cores
from garbf_cluster.sweep.pages import KEPT_PAGES, PAGE
from garbf_cluster.sweep.scheduler import FIRST_PIECE
from garbf_cluster.sweep.task import Task
from garbf_jobs.sweep.plan import Plan
from garbf_jobs.sweep.trials import Trial

_MOST_SERIES = 512  # in a task
_LONG_SERIES = 1 << 15  # samples, beyond which a sketch is cheaper to keep than to make again


def cut_tasks(
    plan: Plan, trials: list[Trial], due: NDArray[np.bool_], goals: Integers, sketch: bool, limited: bool
) -> Iterator[Task]:
    """All trials take a stretch of the data while the nodes hold it, and then the next."""
    offsets = plan.data.offsets
    sizes = {decomposing: _group_samples(plan, decomposing) for decomposing in (False, True)}
    stretches = _cuts(offsets[:-1] // (KEPT_PAGES * PAGE * 3 // 4))
    for first, last in pairwise(stretches):
        # Trials that are due on the same series get the same arrays, which then travel once a batch.
        groups = lru_cache(4 * len(plan.horizons))(partial(_groups, plan, first, goals))
        for place, at in np.argwhere(due[:, :, first:last].any(axis=2)).tolist():
            trial = trials[place]
            spec, wanted = trial.spec, due[place, at, first:last].tobytes()
            size = 0 if spec.select_lags is not None else sizes[trial.decomposes]
            for group in groups(at, wanted, size):
                yield Task(
                    setting=trial.slot * len(plan.horizons) + at,
                    trial=trial.slot,
                    limited=limited and trial.number >= 0,
                    kind=spec.kind,
                    params=trial.given,
                    horizon=plan.horizons[at],
                    select_lags=spec.select_lags,
                    sketch=sketch or group["lengths"].item(0) > _LONG_SERIES,
                    **group,
                )


def _groups(
    plan: Plan, first: int, goals: Integers, at: int, wanted: bytes, size: int
) -> list[dict[str, Any]]:
    """The arrays of the tasks for the `wanted` series from `first` on, at one horizon."""
    groups = []
    for series in _neighbours(first + np.flatnonzero(np.frombuffer(wanted, bool)), plan.data.offsets, size):
        lengths, goal = plan.lengths[series], goals[at, series]
        place = {"series": series, "offsets": plan.data.offsets[series], "lengths": lengths}
        groups.append(place | {"goal": goal, "start": np.zeros_like(goal), "stop": goal})
    return groups


def _group_samples(plan: Plan, decomposing: bool) -> int:
    """Samples in a task of short series: enough to hide its overhead, few enough to share out."""
    cluster = plan.job.cluster
    share = len(plan.data.values) * plan.capacity // (plan.workers or usable_cores())
    if decomposing and cluster.mpi_ranks:  # other streams give a worker something to do while one waits
        return min(share // 2, PAGE)
    return min(max(share // 64, 1024), FIRST_PIECE)


def _neighbours(series: Integers, offsets: Integers, size: int) -> list[Integers]:
    """Neighbours that start within `size` samples of each other. A series longer than that is alone."""
    starts = offsets[series]
    alone = offsets[series + 1] - starts > size
    keys = starts // max(size, 1), np.arange(len(series)) // _MOST_SERIES, alone * (series + 1)
    return [series[first:last] for first, last in pairwise(_cuts(*keys))]


def _cuts(*keys: Integers) -> list[int]:
    """The places at which any key changes, and both ends."""
    return [0, *(np.flatnonzero(np.diff(keys).any(axis=0)) + 1).tolist(), len(keys[0])]
