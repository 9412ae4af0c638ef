"""Turns a stream of tasks into batches of even cost, and sees each task through to its scores or a cause."""

import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import pyarrow as pa

from garbf_cluster.sweep.crew import Crew
from garbf_cluster.sweep.pages import PAGE, Source, pages_of
from garbf_cluster.sweep.rows import Rows
from garbf_cluster.sweep.shelf import Shelf
from garbf_cluster.sweep.split import Split, part_length
from garbf_cluster.sweep.task import Harvest, Outcome, Scoring, Task

_SHORTEST_BATCH, _LONGEST_BATCH = 0.2, 30.0  # seconds
_BATCHES_A_SECOND = 100  # from all workers; the driver could take a few times as many
FIRST_PIECE = 1 << 14
"""Samples in a long series' first piece. Later ones are sized by the time that the last took."""
_SHORTEST_PIECE, _LONGEST_PIECE = 1 << 11, 4 * PAGE
_MOST_TASKS, _MOST_PAGES = 1024, 8
_DEATHS_OF_A_TASK = 4
_CRASHES_OF_A_TRIAL = 3


@dataclass
class Delivery:
    """What has arrived since the last delivery."""

    batches: list[tuple[str, pa.RecordBatch]] = field(default_factory=list)
    """Rows, each after the name of their table."""
    failures: list[tuple[Task, str]] = field(default_factory=list)
    samples: int = 0


class Scheduler:
    def __init__(
        self, crew: Crew, source: Source, scoring: Scoring, trial_seconds: float, deadline: float
    ) -> None:
        """`deadline` is the `time.monotonic()` at which work stops."""
        self._crew, self._source, self._scoring = crew, source, scoring
        self._trial_seconds, self._deadline = trial_seconds, deadline
        self.shelf = Shelf()
        self.decompositions: Counter[int] = Counter()
        self.waited = self.seconds = 0.0
        self.workers_lost = 0
        self._spent: dict[int, float] = defaultdict(float)
        self._crashes: Counter[int] = Counter()
        self._abandoned: dict[int, str] = {}
        self._queue: deque[Task] = deque()
        self._splits: dict[int, Split] = {}
        self._delivery, self._rows = Delivery(), Rows()

    @property
    def workers(self) -> int:
        return self._crew.size

    @property
    def _batch_seconds(self) -> float:
        """Batches grow with the crew, and shrink as the work runs out so that all workers end together."""
        share = self._left * self._pace / (2 * self.workers)
        return max(min(self.workers / _BATCHES_A_SECOND, share, _LONGEST_BATCH), _SHORTEST_BATCH)

    def run(self, tasks: Iterable[Task], samples: int) -> Iterator[Delivery]:
        """Run `tasks`, which hold about `samples` samples, drawing them only as workers need them."""
        self._fresh = (piece for task in tasks for piece in self._begin(task, samples))
        self._batch_size, self._in_flight = 1, 0
        self._left, self._pace = samples, 0.0
        self._fill()
        while self._in_flight or self._peek():
            for batch, harvest in self._crew.collect():
                self._in_flight -= 1
                if harvest is None:
                    self._recover(batch)
                else:
                    self._receive(batch, harvest)
            self._fill()  # first, so that workers do not wait for the caller's disk
            yield self._deliver()
        yield self._deliver()

    def _deliver(self) -> Delivery:
        delivery = self._delivery
        delivery.batches += self._rows.to_arrow().items()
        self._delivery, self._rows = Delivery(), Rows()
        return delivery

    def _begin(self, task: Task, samples: int) -> Iterator[Task]:
        task, stateless = self.shelf.resume(task)
        large = task.samples * 4 * self._crew.size > samples and not self._source(0, 0).inputs.shape[1]
        length = part_length(task, self._scoring, self._crew.size) if large or stateless else None
        if length or stateless:
            split = self._splits[task.attempt] = Split(task, self._scoring, self._source)
            yield from split.parts(length or FIRST_PIECE)
        else:
            warmup = self._scoring.warmup if task.select_lags is not None else 0
            yield _cut(task, max(FIRST_PIECE, warmup))

    def _peek(self) -> Task | None:
        """The next task to run, which stays at the head of the queue."""
        while time.monotonic() < self._deadline:
            if not self._queue:
                if (fresh := next(self._fresh, None)) is None:
                    break
                self._queue.append(fresh)
            task = self._queue[0]
            wanted = not task.part or task.attempt in self._splits
            if wanted and task.trial not in self._abandoned:
                return task
            self._queue.popleft()
            if wanted:
                self._fail(task, self._abandoned[task.trial])
        return None

    def _fill(self) -> None:
        while self._crew.vacancies and (batch := self._next_batch()):
            self._crew.submit(batch, 2.5 * self._batch_seconds)
            self._in_flight += 1

    def _next_batch(self) -> list[Task]:
        batch: list[Task] = []
        pages: set[int] = set()
        left = self._deadline - time.monotonic()
        while len(batch) < self._batch_size and len(pages) < _MOST_PAGES and (task := self._peek()):
            # A task that may have killed a worker goes alone, and so does a piece that is a batch's worth.
            solitary = task.deaths or (task.start[0] and task.samples > FIRST_PIECE)
            if solitary and batch:
                break
            task.seconds = min(left, self._time_left(task))
            task.keep = self.shelf.has_room
            batch.append(self._queue.popleft())
            pages.update(pages_of([task.reach]))
            if solitary:
                break
        return batch

    def _time_left(self, task: Task) -> float:
        return self._trial_seconds - self._spent[task.trial] if task.limited else float("inf")

    def _receive(self, batch: list[Task], harvest: Harvest) -> None:
        done = len(harvest.outcomes)
        self._queue.extendleft(reversed(batch[done:]))
        self._delivery.batches += harvest.tables.items()
        self.decompositions.update(dict(enumerate(harvest.decompositions)))
        self.waited += harvest.waited
        seconds = sum(outcome.seconds for outcome in harvest.outcomes)
        self.seconds += seconds
        self._pace = seconds / sum(task.samples for task in batch[:done])
        fitting = int(done * self._batch_seconds / max(seconds, 1e-9))
        self._batch_size = max(1, min(fitting, 4 * self._batch_size, _MOST_TASKS))
        for task, outcome in zip(batch, harvest.outcomes, strict=False):
            self._settle(task, outcome)

    def _settle(self, task: Task, outcome: Outcome) -> None:
        self._spent[task.trial] += outcome.seconds
        if self._time_left(task) <= 0:
            self._abandoned[task.trial] = f"timed out: the trial took over {self._trial_seconds:g} s"
        if outcome.late:
            self._queue.append(task)  # to be failed with its trial, or left when the job's time is up
        elif outcome.error:
            self._isolate(task, f"failed: {outcome.error}")
        else:
            self._delivery.samples += task.samples
            self._left -= task.samples
            if task.part:
                self._join(task, outcome)
            elif task.stop[0] < task.goal[0]:
                length = int(task.samples * 2 * self._batch_seconds / max(outcome.seconds, 1e-9))
                following = replace(task, start=task.stop, stop=task.goal, carry=outcome.carry, deaths=0)
                self._queue.appendleft(_cut(following, min(max(length, _SHORTEST_PIECE), _LONGEST_PIECE)))
            elif outcome.carry:
                self.shelf.put(task, outcome.carry, stateless=False)

    def _join(self, part: Task, outcome: Outcome) -> None:
        if split := self._splits.get(part.attempt):
            split.add(part, outcome, self._rows)
            if split.done:
                del self._splits[part.attempt]
                if part.goal[0] < part.lengths[0]:
                    self.shelf.put(part, split.carry(), stateless=True)

    def _recover(self, batch: list[Task]) -> None:
        self.workers_lost += 1
        for task in reversed(batch):
            task.deaths += 1
            if len(batch) == 1 and task.deaths >= _DEATHS_OF_A_TASK:
                cause = "crashed: its worker died each time. It may need too much memory"
                self._crashes[task.trial] += len(task.series) == 1
                if self._crashes[task.trial] >= _CRASHES_OF_A_TRIAL:
                    self._abandoned[task.trial] = cause
                task.deaths -= 2
                self._isolate(task, cause)
            else:
                self._queue.appendleft(task)

    def _isolate(self, task: Task, cause: str) -> None:
        """Run each series by itself, so that one's failure costs the others nothing."""
        if len(task.series) == 1:
            self._fail(task, cause)
        else:
            self._queue.extendleft(task.alone(place) for place in range(len(task.series)))

    def _fail(self, task: Task, cause: str) -> None:
        self._splits.pop(task.attempt, None)
        self._delivery.failures.append((task, cause))


def _cut(task: Task, length: int) -> Task:
    """The first piece of a long series."""
    return (
        replace(task, stop=task.start + length) if len(task.series) == 1 and task.samples > length else task
    )
