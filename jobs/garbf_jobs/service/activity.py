"""What the service has been doing: Prometheus metrics, and the recent past for the live page."""

import time
from collections import deque
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from garbf_cluster.live.lane import Lane
from garbf_cluster.live.shard import ANSWERS
from garbf_jobs.service.directory import STATUSES, Directory, statuses

_SECONDS = 120
_ROWS = 2**18
_TRACED = 400
_LATENCY_BUCKETS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10)


@dataclass
class _Second:
    start: int
    samples: int = 0
    latencies: list[float] = field(default_factory=list)


class Activity:
    """Memory is fixed: two minutes of rates, and one ring of the newest samples of all streams together."""

    def __init__(self, lanes: list[Lane], directory: Directory) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        samples = Counter("garbf_samples", "Samples answered, by status.", ["status"], registry=registry)
        self._samples = [samples.labels(status) for status in STATUSES]
        self._skipped = Counter("garbf_skipped", "Samples whose seq was skipped.", registry=registry)
        self._latency = Histogram(
            "garbf_observe_seconds", "Time to answer a batch.", buckets=_LATENCY_BUCKETS, registry=registry
        )
        self.refusals = Counter("garbf_refusals", "Requests refused.", ["code"], registry=registry)
        self.checkpoints = Counter("garbf_checkpoints", "Checkpoints tried.", ["outcome"], registry=registry)
        for name, meaning, read in [
            ("streams", "Streams held.", lambda: len(directory.slots)),
            (
                "backlog",
                "Samples waiting for the busiest worker.",
                lambda: max(each.backlog for each in lanes),
            ),
            ("workers_ready", "Workers that are serving.", lambda: sum(each.ready for each in lanes)),
            ("rebuilds", "Attempts to rebuild a lost worker.", lambda: sum(each.rebuilds for each in lanes)),
        ]:
            Gauge(f"garbf_{name}", meaning, registry=registry).set_function(read)
        self._seconds = deque([_Second(0)], _SECONDS)
        self._slots = np.full(_ROWS, -1, np.int32)
        self._seqs = np.zeros(_ROWS, np.int64)
        self._values = np.zeros(_ROWS)
        self._answers = np.zeros((_ROWS, len(ANSWERS)))
        self._written = 0

    def answered(self, rows: NDArray[np.void], answers: NDArray[np.float64], latency: float) -> None:
        steps = rows["steps"]
        counts = np.bincount(statuses(steps), minlength=len(STATUSES)).tolist()
        for counter, count in zip(self._samples, counts, strict=True):
            counter.inc(count)
        self._latency.observe(latency)
        if self._seconds[-1].start != (now := int(time.monotonic())):
            self._seconds.append(_Second(now))
        self._seconds[-1].samples += len(rows)
        self._seconds[-1].latencies.append(latency)
        if counts[0] < len(rows):
            rows, answers = rows[steps > 0], answers[steps > 0]
        self._skipped.inc(int(rows["steps"].sum()) - len(rows))
        self._remember(rows[-_ROWS:], answers[-_ROWS:])

    def forget(self, slots: list[int]) -> None:
        self._slots[np.isin(self._slots, slots)] = -1

    def rates(self) -> dict[str, Any]:
        """Samples, and the median and 99th percentile of latency, for each finished second, oldest first."""
        first = int(time.monotonic()) - _SECONDS
        samples, (median, p99) = np.zeros(_SECONDS), np.full((2, _SECONDS), np.nan)
        for second in self._seconds:
            if 0 <= (place := second.start - first) < _SECONDS and second.latencies:
                second.latencies.sort()
                count = len(second.latencies)
                samples[place] = second.samples
                median[place], p99[place] = second.latencies[count // 2], second.latencies[count * 99 // 100]
        return {"samples": samples, "median": median, "p99": p99}

    def most_surprising(self, count: int) -> list[tuple[int, float]]:
        """Slots with their highest surprise among the samples that `trace` would give."""
        surprise = self._answers[:, ANSWERS.index("surprise")]
        newest = np.zeros(self._slots.max() + 2, np.int64)  # the spare entry takes the empty places
        np.maximum.at(newest, self._slots, self._seqs)
        known = (self._slots >= 0) & ~np.isnan(surprise) & (self._seqs > newest[self._slots] - _TRACED)
        highest = np.full(len(newest), -np.inf)
        np.maximum.at(highest, self._slots[known], surprise[known])
        seen = np.flatnonzero(highest > -np.inf)
        return [(int(slot), float(highest[slot])) for slot in seen[np.argsort(-highest[seen])[:count]]]

    def trace(self, slot: int) -> dict[str, Any]:
        """The newest samples of one stream that are still in the ring, with their answers."""
        places = np.flatnonzero(self._slots == slot)
        places = places[np.argsort(self._seqs[places])[-_TRACED:]]
        answers = {name: self._answers[places, column] for column, name in enumerate(ANSWERS)}
        return {"seq": self._seqs[places], "value": self._values[places]} | answers

    def _remember(self, rows: NDArray[np.void], answers: NDArray[np.float64]) -> None:
        while len(rows):
            start = self._written % _ROWS
            count = min(len(rows), _ROWS - start)
            place, head = slice(start, start + count), rows[:count]
            self._slots[place], self._seqs[place], self._values[place] = (
                head["slot"],
                head["seq"],
                head["value"],
            )
            self._answers[place] = answers[:count]
            self._written += count
            rows, answers = rows[count:], answers[count:]
