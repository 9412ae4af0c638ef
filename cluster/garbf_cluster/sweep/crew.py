"""Where batches run: on one worker in this process, or on Ray actors."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Protocol

from garbf.errors import SetupError
from garbf_cluster import pool, runtime
from garbf_cluster.spec import ClusterSpec
from garbf_cluster.sweep.pages import PAGE, Source, pages_of
from garbf_cluster.sweep.task import Harvest, Scoring, Setup, Task
from garbf_cluster.sweep.worker import Worker
from garbf_cluster.user_code import UserCode

Returned = tuple[list[Task], Harvest | None]
"""A batch and what came of it, which is nothing if its worker died."""

KEPT_PAGES = 48
_MOST_FAILED_STARTS = 8
_GRACE_SECONDS = 90.0  # beyond a time limit, for compiling


class Crew(Protocol):
    size: int

    @property
    def vacancies(self) -> int: ...

    def submit(self, batch: list[Task]) -> None: ...

    def collect(self) -> list[Returned]:
        """The batches that have ended, after a short wait if there are none."""

    def close(self) -> None: ...


@contextmanager
def hire(spec: ClusterSpec, scoring: Scoring, code: UserCode, source: Source) -> Iterator[Crew]:
    """Start the workers that `spec` asks for, with their Ray and their MPI pool."""
    with runtime.connect(spec), pool.start(spec) as address:
        setup = Setup(scoring, code, address)
        crew = LocalCrew(setup, source) if spec.backend == "local" else RayCrew(setup, source, spec.workers)
        with closing(crew):
            yield crew


class LocalCrew:
    size = 1

    def __init__(self, setup: Setup, source: Source) -> None:
        self._worker, self._source = Worker(), source
        self._worker.start(setup)
        self._batches: list[list[Task]] = []

    @property
    def vacancies(self) -> int:
        return 1 - len(self._batches)

    def submit(self, batch: list[Task]) -> None:
        self._batches.append(batch)

    def collect(self) -> list[Returned]:
        batch = self._batches.pop()
        numbers = pages_of(task.reach for task in batch)
        pages = [self._source(number * PAGE, (number + 1) * PAGE) for number in numbers]
        return [(batch, self._worker.run(batch, numbers, *pages))]

    def close(self) -> None:
        self._worker.close()


@dataclass
class _Call:
    actor: Any
    batch: list[Task]
    """Empty while the actor starts."""
    deadline: float = float("inf")


class RayCrew:
    """Long-lived actors with one batch in flight each. The dead are replaced, and new nodes are used."""

    def __init__(self, setup: Setup, source: Source, workers: int | None) -> None:
        import ray

        self._setup, self._workers = setup, workers
        self._actor_class: Any = ray.remote(num_cpus=1)(Worker)
        # Ray copies an object to a node once, and all of that node's actors share it.
        self._page = lru_cache(KEPT_PAGES)(lambda number: ray.put(source(number * PAGE, (number + 1) * PAGE)))
        self._idle: list[Any] = []
        self._calls: dict[Any, _Call] = {}
        self._failed_starts = 0
        self._review()

    @property
    def vacancies(self) -> int:
        return len(self._idle)

    def submit(self, batch: list[Task]) -> None:
        actor, numbers = self._idle.pop(), pages_of(task.reach for task in batch)
        deadline = time.monotonic() + max(task.seconds for task in batch) + _GRACE_SECONDS
        self._calls[actor.run.remote(batch, numbers, *map(self._page, numbers))] = _Call(
            actor, batch, deadline
        )

    def collect(self) -> list[Returned]:
        import ray

        if time.monotonic() >= self._next_review:
            self._review()
        waiting = list(self._calls)
        ended = ray.wait(waiting, timeout=0.25)[0]
        if ended and len(waiting) > 1:
            ended = ray.wait(waiting, num_returns=len(waiting), timeout=0)[0] or ended
        return [returned for returned in map(self._finish, ended) if returned[0]]

    def close(self) -> None:
        import ray

        for actor in [*self._idle, *(call.actor for call in self._calls.values())]:
            with suppress(ray.exceptions.RayError):
                ray.kill(actor)
        self._page.cache_clear()

    def _finish(self, result: Any) -> Returned:
        import ray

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
            if self._failed_starts > _MOST_FAILED_STARTS + len(self._calls) + len(self._idle):
                raise SetupError(
                    f"Workers do not start. Is garbf installed on every node?\n{error}"
                ) from None
            return call.batch, None
        self._failed_starts = 0
        self._idle.append(call.actor)
        return call.batch, harvest

    def _review(self) -> None:
        """Start the actors that are missing, and end those stuck where their own alarm cannot reach."""
        import ray

        now = time.monotonic()
        self._next_review = now + 2
        for call in self._calls.values():
            if now > call.deadline:
                ray.kill(call.actor)
        self.size = self._workers or max(1, int(ray.cluster_resources().get("CPU", 0)))
        for _ in range(self.size - len(self._idle) - len(self._calls)):
            actor = self._actor_class.remote()
            self._calls[actor.start.remote(self._setup, remote=True)] = _Call(actor, [])
