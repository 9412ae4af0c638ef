"""One long series on all workers: a model with a finite memory can start anywhere, given a lead-in."""

import pickle
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from garbf.history import LARGEST
from garbf_cluster.sweep.feed import Feed
from garbf_cluster.sweep.pages import PAGE, Source
from garbf_cluster.sweep.rows import Rows
from garbf_cluster.sweep.tally import Tally
from garbf_cluster.sweep.task import Outcome, Scoring, Task

_LEAD_INS_PER_PART = 10
_SHORTEST_PART, _LONGEST_PART = 1 << 10, PAGE


def part_length(task: Task, scoring: Scoring, workers: int) -> int | None:
    """How long the parts of `task` would be, or None if it cannot be split to advantage."""
    # Intervals are calibrated, and facts gathered, over all that came before.
    whole = scoring.coverage or scoring.facts_every or task.select_lags is not None
    if whole or workers == 1 or len(task.series) > 1:
        return None
    model = task.model()
    if model.memory is None or model.has_facts:
        return None
    even = min(max(task.samples // (8 * workers), _SHORTEST_PART), _LONGEST_PART)
    length = max(even, _LEAD_INS_PER_PART * model.memory)
    return length if length < task.samples else None


class Split:
    """Hands out the parts of a task, and scores their forecasts in order, so that no sum changes."""

    def __init__(self, task: Task, scoring: Scoring, source: Source) -> None:
        self.task, self._source, self._memory = task, source, task.model().memory or 0
        self._tally: Tally = pickle.loads(task.carry)[0] if task.carry else Tally([task], scoring)
        self._position = int(task.start[0])
        self._early: dict[int, tuple[Task, Outcome]] = {}

    @property
    def done(self) -> bool:
        return bool(self._position == self.task.goal[0])

    def parts(self, length: int) -> Iterator[Task]:
        goal = int(self.task.goal[0])
        for start in range(self._position, goal, length):
            span = np.array([[start], [min(start + length, goal)]])
            lead_in = self._lead_in(start)
            yield replace(self.task, start=span[0], stop=span[1], carry=None, part=True, lead_in=lead_in)

    def add(self, part: Task, outcome: Outcome, rows: Rows) -> None:
        self._early[int(part.start[0])] = part, outcome
        while self._position in self._early:
            part, outcome = self._early.pop(self._position)
            assert outcome.forecasts is not None
            first = int(part.offsets[0]) + self._position
            streams, origins = np.zeros(part.samples, np.int64), np.arange(part.start[0], part.stop[0])
            feed = Feed(streams, origins, *self._source(first, first + part.samples))
            self._tally.update(feed, [np.array(outcome.forecasts)], [outcome.cpu_seconds], rows)
            self._position = int(part.stop[0])
        if self.done:
            self._tally.report([self.task], rows)

    def carry(self) -> bytes:
        return pickle.dumps((self._tally, None, None))

    def _lead_in(self, start: int) -> int:
        """The model's memory, and further back to a good sample, which bridges the gaps after it."""
        offset, stop = int(self.task.offsets[0]), start - self._memory + 1
        look = 64
        while stop > 0:
            begin = max(stop - look, 0)
            good = np.flatnonzero(np.abs(self._source(offset + begin, offset + stop).values) <= LARGEST)
            if len(good):
                return start - (begin + int(good[-1]))
            stop, look = begin, PAGE
        return start
