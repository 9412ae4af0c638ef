"""Workers as long-lived Ray actors, with one batch in flight each."""

import logging
import math
import time
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import ray

from garbf.errors import SetupError
from garbf_cluster.sweep.pages import KEPT_PAGES, PAGE, Source, pages_of
from garbf_cluster.sweep.task import Returned, Setup, Task
from garbf_cluster.sweep.worker import Worker

_MOST_FAILED_STARTS = 8
_REVIEW_SECONDS = 2.0
_GRACE_SECONDS = 90.0  # beyond a time limit, for compiling


class _Call(NamedTuple):
    actor: Any
    batch: list[Task]
    """Empty while the actor starts."""
    deadline: float = math.inf


class Actors:
    """The dead are replaced, and nodes that join later are used."""

    def __init__(self, source: Source, workers: int | None, most: int) -> None:
        self._workers, self._most = workers, most
        self._actor_class: Any = ray.remote(num_cpus=1)(Worker)
        # Ray copies an object to a node once, and all of that node's actors share it.
        self._page = lru_cache(KEPT_PAGES)(lambda number: ray.put(source(number * PAGE, (number + 1) * PAGE)))
        self._new: list[Any] = []
        self._idle: list[Any] = []
        self._calls: dict[Any, _Call] = {}
        self._failed_starts = 0
        self._recruit()

    @property
    def vacancies(self) -> int:
        return len(self._idle)

    def start(self, setup: Setup) -> None:
        self._setup = ray.put(setup)
        self._review()

    def submit(self, batch: list[Task], seconds: float) -> None:
        actor, numbers = self._idle.pop(), pages_of(task.reach for task in batch)
        deadline = time.monotonic() + seconds + max(task.seconds for task in batch) + _GRACE_SECONDS
        # Ray would pickle a list item by item.
        result = actor.run.remote(tuple(batch), seconds, numbers, *map(self._page, numbers))
        self._calls[result] = _Call(actor, batch, deadline)

    def collect(self) -> list[Returned]:
        if time.monotonic() >= self._next_review:
            self._review()
        waiting = list(self._calls)
        ended = ray.wait(waiting, timeout=0.25)[0]
        if ended and len(waiting) > 1:
            ended = ray.wait(waiting, num_returns=len(waiting), timeout=0)[0] or ended
        return [returned for returned in map(self._finish, ended) if returned[0]]

    def close(self) -> None:
        for actor in [*self._new, *self._idle, *(call.actor for call in self._calls.values())]:
            with suppress(ray.exceptions.RayError):
                ray.kill(actor)
        self._page.cache_clear()

    def _finish(self, result: Any) -> Returned:
        call = self._calls.pop(result)
        try:
            harvest = ray.get(result)
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, SetupError) or not call.batch:
                raise SetupError(f"A worker cannot run: {error.cause}") from None
            if not isinstance(error.cause, ray.exceptions.RayError):
                raise
            self._page.cache_clear()  # a page was lost on its way
            self._idle.append(call.actor)
            return call.batch, None
        except ray.exceptions.RayError as error:
            ray.kill(call.actor)
            self._next_review = 0.0
            self._failed_starts += not call.batch
            if self._failed_starts > _MOST_FAILED_STARTS + self.size:
                raise SetupError(
                    f"Workers do not start. Is garbf installed on every node?\n{error}"
                ) from None
            return call.batch, None
        self._failed_starts = 0
        self._idle.append(call.actor)
        return call.batch, harvest

    def _recruit(self) -> None:
        self.size = self._workers or min(int(ray.cluster_resources().get("CPU", 0)), self._most) or 1
        missing = self.size - len(self._new) - len(self._idle) - len(self._calls)
        self._new += [self._actor_class.remote() for _ in range(missing)]

    def _review(self) -> None:
        """Start the actors that are missing, and end those stuck where their own alarm cannot reach."""
        now = time.monotonic()
        self._next_review = now + _REVIEW_SECONDS
        for call in self._calls.values():
            if now > call.deadline:
                ray.kill(call.actor)
        self._recruit()
        level = logging.getLogger("garbf").getEffectiveLevel()
        while self._new:
            actor = self._new.pop()
            self._calls[actor.start_as_actor.remote(self._setup, len(self._new), level)] = _Call(actor, [])
