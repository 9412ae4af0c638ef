"""What the tasks of one batch share."""

from collections import defaultdict

from garbf.arrays import Floats
from garbf_cluster.sweep.feed import Feed
from garbf_cluster.sweep.pages import Pages
from garbf_cluster.sweep.rows import Rows
from garbf_cluster.sweep.tally import Tally
from garbf_cluster.sweep.task import Scoring, Task

_BRIEF = 2048  # samples that take less time to score than it takes to set their scoring up

_Key = tuple[bytes, int]


class Desk:
    """Brief tasks on the same series are peers: their samples are read once, and scored in one call."""

    def __init__(self, data: Pages, scoring: Scoring) -> None:
        self._data, self._scoring, self.rows = data, scoring, Rows()
        self._feeds: dict[_Key, Feed] = {}
        self._waiting: dict[_Key, list[tuple[Task, Floats, float]]] = defaultdict(list)

    def feed(self, task: Task) -> Feed:
        if (key := _peers(task)) is None:
            return Feed.of(task, self._data)
        if key not in self._feeds:
            self._feeds[key] = Feed.of(task, self._data)
        return self._feeds[key]

    def put_off(self, task: Task, made: Floats, seconds: float) -> bool:
        """Whether `task` will be scored with its peers."""
        if key := _peers(task):
            self._waiting[key].append((task, made, seconds))
        return key is not None

    def clear(self) -> Rows:
        """Score what was put off, and return all the batch's rows."""
        for key, waiting in self._waiting.items():
            tasks, made, seconds = zip(*waiting, strict=True)
            tally = Tally(tasks, self._scoring)
            tally.update(self._feeds[key], made, seconds, self.rows)
            tally.report(tasks, self.rows)
        return self.rows


def _peers(task: Task) -> _Key | None:
    brief_and_whole = _BRIEF >= task.samples == sum(task.lengths.tolist())
    return (task.series.tobytes(), task.horizon) if brief_and_whole else None
