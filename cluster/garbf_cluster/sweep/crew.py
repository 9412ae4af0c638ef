"""Where batches run: on threads of this process, or on Ray actors."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import Protocol
from unittest.mock import patch

from garbf_cluster import pool, runtime
from garbf_cluster.spec import ClusterSpec, usable_cores
from garbf_cluster.sweep.pages import Source
from garbf_cluster.sweep.task import Returned, Setup, Task
from garbf_cluster.sweep.threads import Threads


class Crew(Protocol):
    size: int

    @property
    def vacancies(self) -> int: ...

    def start(self, setup: Setup) -> None: ...

    def submit(self, batch: list[Task], seconds: float) -> None:
        """`seconds` is the length of the worker's turn."""

    def collect(self) -> list[Returned]:
        """The batches that have ended, after a short wait if there are none."""

    def close(self) -> None: ...


@contextmanager
def hire(spec: ClusterSpec, setup: Setup, source: Source, most: int) -> Iterator[Crew]:
    """Start the workers that `spec` asks for, with their Ray and their MPI pool.

    If it leaves their number open, there is one for each core, up to the `most` that have work.
    """
    with (
        patch.dict(os.environ, RAY_COLOR_PREFIX="0"),  # Ray would colour what workers print, even in a file
        runtime.connect(spec),
        ExitStack() as pooled,
        closing(_crew(spec, source, most)) as crew,  # actors load their libraries while the ranks do
    ):
        crew.start(setup._replace(pool=pooled.enter_context(pool.start(spec))))
        yield crew


def _crew(spec: ClusterSpec, source: Source, most: int) -> Crew:
    if spec.backend == "local":
        return Threads(source, spec.workers or min(usable_cores(), most))
    from garbf_cluster.sweep.actors import Actors

    return Actors(source, spec.workers, most)
