"""Running scores, and the rows that they become."""

from collections.abc import Sequence

import numpy as np

from garbf.arrays import Floats, Integers
from garbf.metrics import METRICS, Scorer
from garbf_cluster.sweep.feed import Feed
from garbf_cluster.sweep.rows import Rows
from garbf_cluster.sweep.task import Scoring, Task

CURVE_POINTS = 50
EXCERPT = 400
"""A sketch has the error in so many spans of a series, and its last so many forecasts."""


class Tally:
    """Of one task, or of several that differ only in their models. Its streams are theirs, end to end."""

    def __init__(self, tasks: Sequence[Task], scoring: Scoring) -> None:
        like = tasks[0]
        self._scoring, self._horizon, self._sketch = scoring, like.horizon, like.sketch
        self._lengths = np.tile(like.lengths, len(tasks))
        self._attempts = np.add.outer([task.attempt for task in tasks], np.arange(len(like.series))).ravel()
        self._reported = np.zeros_like(self._lengths)
        self._seconds = np.zeros(len(tasks))

        first, ends = scoring.first_target(self._horizon), self._lengths[:, None]
        edges = {"scores": np.hstack([np.full_like(ends, first), scoring.reach(ends, self._horizon), ends])}
        if scoring.window:
            edges["windows"] = np.minimum(np.arange(first, ends.max() + scoring.window, scoring.window), ends)
        if self._sketch:
            edges["curves"] = first + (ends - first) * np.arange(CURVE_POINTS + 1) // CURVE_POINTS
        season = min(scoring.season, int(ends.max()))  # a longer one would only take memory
        self._scorers = {name: Scorer(at, self._horizon, season) for name, at in edges.items()}

    def update(self, feed: Feed, made: Sequence[Floats], seconds: Sequence[float], rows: Rows) -> None:
        """Take what each task made of `feed`, and the time that it took."""
        self._seconds += seconds
        streams, origins, values, together = feed.streams, feed.origins, feed.values, made[0]
        if len(made) > 1:
            firsts = np.arange(0, len(self._lengths), len(self._lengths) // len(made))
            streams, together = np.add.outer(firsts, streams).ravel(), np.hstack(made)
            origins, values = np.tile(origins, len(made)), np.tile(values, len(made))
        half_widths = together[2] - together[0] if len(together) > 1 else None
        for scorer in self._scorers.values():
            scorer.update(streams, values, together[0], half_widths)

        def keep(table: str, chosen: slice | Integers) -> None:
            place = {"attempt": self._attempts[streams[chosen]], "index": origins[chosen] + self._horizon}
            rows.add(
                table, place | dict(zip(("forecast", "lower", "upper"), together[:, chosen], strict=False))
            )

        if self._scoring.forecasts:
            keep("forecasts", slice(None))
        if self._sketch and origins.max() + self._horizon >= self._lengths.min() - EXCERPT:
            left = self._lengths[streams] - (origins + self._horizon)
            keep("excerpts", np.flatnonzero((left > 0) & (left <= EXCERPT)))

    def report(self, tasks: Sequence[Task], rows: Rows) -> None:
        """Add the scores so far."""
        like, scorer = tasks[0], self._scorers["scores"]
        goal, spans = np.tile(like.goal, len(tasks)), scorer.per_span()
        rows.add(
            "scores",
            {
                "setting": np.repeat([task.setting for task in tasks], len(like.series)),
                "series": np.tile(like.series, len(tasks)),
                "attempt": self._attempts,
                "sketched": np.full(len(goal), self._sketch),
                "steps": goal,
                "seconds": np.outer(self._seconds, like.goal / like.goal.sum()).ravel(),
            }
            | scorer.total()
            | {f"selection_{name}": spans[name][:, 0] for name in METRICS}
            | {f"holdout_{name}": spans[name][:, 1] for name in METRICS},
        )
        # Each round of halving reports again, so spans wait for the round that reaches their end.
        for table in self._scorers.keys() - {"scores"}:
            scorer = self._scorers[table]
            starts, stops = scorer.edges[:, :-1], scorer.edges[:, 1:]
            due = (stops > starts) & (stops <= goal[:, None]) & (stops > self._reported[:, None])
            place = {"attempt": self._attempts[due.nonzero()[0]], "start": starts[due], "stop": stops[due]}
            rows.add(table, place | {name: scores[due] for name, scores in scorer.per_span().items()})
        self._reported = goal
