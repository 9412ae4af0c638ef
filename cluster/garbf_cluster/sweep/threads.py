"""Workers in this process. Kernels release the GIL, so threads use every core."""

import threading
from contextlib import ExitStack, suppress
from queue import Empty, SimpleQueue

from garbf.blas import one_thread
from garbf_cluster.sweep.interrupts import cancel
from garbf_cluster.sweep.pages import PAGE, Source, pages_of
from garbf_cluster.sweep.task import Harvest, Returned, Setup, Task
from garbf_cluster.sweep.worker import Worker

_BRIEF_SECONDS = 5e-4  # a task this quick is mostly Python, for which threads would only take turns


class Threads:
    """A single worker runs in the calling thread."""

    def __init__(self, source: Source, workers: int) -> None:
        self._source, self.size = source, workers
        self._idle: list[Worker] = []
        self._busy: dict[Worker, threading.Thread] = {}
        self._ended: SimpleQueue[tuple[Worker, list[Task], Harvest | BaseException]] = SimpleQueue()
        self._brief = False
        self._held = ExitStack()

    @property
    def vacancies(self) -> int:
        return 0 if self._brief and self._busy else len(self._idle)

    def start(self, setup: Setup) -> None:
        self._held.enter_context(one_thread())
        for turn in range(self.size):
            self._idle.append(Worker())
            self._idle[-1].start(setup, turn)
            self._held.callback(self._idle[-1].close)

    def submit(self, batch: list[Task], seconds: float) -> None:
        worker = self._idle.pop()
        thread = self._busy[worker] = threading.Thread(target=self._work, args=(worker, batch, seconds))
        if self.size > 1:
            thread.start()

    def collect(self) -> list[Returned]:
        if self.size == 1:
            next(iter(self._busy.values())).run()
        try:
            worker, batch, harvest = self._ended.get(timeout=0.25)
        except Empty:
            self._brief = False
            return []
        if isinstance(harvest, BaseException):
            raise harvest
        del self._busy[worker]
        self._idle.append(worker)
        self._brief = sum(outcome.seconds for outcome in harvest.outcomes) < _BRIEF_SECONDS * len(batch)
        return [(batch, harvest)]

    def close(self) -> None:
        with self._held:
            for thread in self._busy.values():
                cancel(thread)
            for thread in self._busy.values():
                with suppress(RuntimeError):  # it was never started
                    thread.join()

    def _work(self, worker: Worker, batch: list[Task], seconds: float) -> None:
        try:
            numbers = pages_of(task.reach for task in batch)
            pages = [self._source(number * PAGE, (number + 1) * PAGE) for number in numbers]
            self._ended.put((worker, batch, worker.run(batch, seconds, numbers, *pages)))
        except BaseException as error:
            self._ended.put((worker, batch, error))
