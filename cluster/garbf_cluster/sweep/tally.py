"""The running scores of one task, and the rows that they become."""

import numpy as np

from garbf.arrays import Floats, Integers
from garbf.metrics import METRICS, Scorer
from garbf_cluster.sweep.rows import Rows
from garbf_cluster.sweep.task import Scoring, Task

CURVE_POINTS = 50
EXCERPT = 400
"""A sketch has the error in so many spans of a series, and its last so many forecasts."""


class Tally:
    def __init__(self, task: Task, scoring: Scoring) -> None:
        self._scoring, self._horizon, self._sketch = scoring, task.model.horizon, task.sketch
        self._lengths = task.lengths
        self.attempts = task.attempt + np.arange(len(task.series))
        self._reported = np.zeros_like(task.lengths)
        self.seconds = 0.0

        first, ends = scoring.first_target(self._horizon), task.lengths[:, None]
        edges = {"scores": np.full((len(ends), 3), first)}
        edges["scores"][:, 1], edges["scores"][:, 2:] = scoring.reach(task.lengths, self._horizon), ends
        if scoring.window:
            edges["windows"] = np.minimum(np.arange(first, ends.max() + scoring.window, scoring.window), ends)
        if task.sketch:
            edges["curves"] = first + (ends - first) * np.arange(CURVE_POINTS + 1) // CURVE_POINTS
        self._scorers = {name: Scorer(at, self._horizon, scoring.season) for name, at in edges.items()}

    def update(
        self, streams: Integers, origins: Integers, values: Floats, made: tuple[Floats, ...], rows: Rows
    ) -> None:
        """Take the forecasts `made` at positions `origins`, followed by their bounds if there are any."""
        half_widths = made[2] - made[0] if len(made) > 1 else None
        for scorer in self._scorers.values():
            scorer.update(streams, values, made[0], half_widths)

        def keep(table: str, chosen: slice | Integers) -> None:
            columns = {"attempt": self.attempts[streams[chosen]], "index": origins[chosen] + self._horizon}
            rows.add(
                table,
                columns | {n: a[chosen] for n, a in zip(("forecast", "lower", "upper"), made, strict=False)},
            )

        if self._scoring.forecasts:
            keep("forecasts", slice(None))
        if self._sketch and origins.max() + self._horizon >= self._lengths.min() - EXCERPT:
            left = self._lengths[streams] - (origins + self._horizon)
            keep("excerpts", np.flatnonzero((left > 0) & (left <= EXCERPT)))

    def report(self, task: Task, rows: Rows) -> None:
        """Add the scores so far."""
        count, scorer = len(task.series), self._scorers["scores"]
        spans = scorer.per_span()
        rows.add(
            "scores",
            {
                "setting": np.full(count, task.setting),
                "series": task.series,
                "attempt": self.attempts,
                "sketched": np.full(count, task.sketch),
                "steps": task.goal,
                "seconds": task.goal * (self.seconds / task.goal.sum()),
            }
            | scorer.total()
            | {f"selection_{name}": spans[name][:, 0] for name in METRICS}
            | {f"holdout_{name}": spans[name][:, 1] for name in METRICS},
        )
        # Each round of halving reports again, so spans wait for the round that reaches their end.
        for table in self._scorers.keys() - {"scores"}:
            scorer = self._scorers[table]
            starts, stops = scorer.edges[:, :-1], scorer.edges[:, 1:]
            due = (stops > starts) & (stops <= task.goal[:, None]) & (stops > self._reported[:, None])
            place = {"attempt": self.attempts[due.nonzero()[0]], "start": starts[due], "stop": stops[due]}
            rows.add(table, place | {name: scores[due] for name, scores in scorer.per_span().items()})
        self._reported = task.goal
