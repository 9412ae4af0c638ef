"""Gives a task's samples to its bank."""

import json
from typing import NamedTuple, Self

import numpy as np

from garbf.arrays import Floats, Integers
from garbf.bank import Bank
from garbf_cluster.sweep.pages import Pages
from garbf_cluster.sweep.task import Task


class Feed(NamedTuple):
    """Each array has an entry for each sample, series after series."""

    streams: Integers
    origins: Integers
    """Positions within the series."""
    values: Floats
    inputs: Floats

    @classmethod
    def of(cls, task: Task, data: Pages) -> Self:
        counts = task.stop - task.start + task.lead_in
        streams = np.arange(len(counts)).repeat(counts)
        origins = np.arange(len(streams)) - (counts.cumsum() - task.stop).repeat(counts)
        values, inputs = data.read(*task.reach)
        if len(values) > len(streams):  # some series stop early, or lie apart
            places = task.offsets[streams] + origins - task.reach[0]
            values, inputs = values[places], inputs[places]
        return cls(streams, origins, values, inputs)


class Facts(NamedTuple):
    streams: Integers
    positions: Integers
    texts: list[str]


def forecast(bank: Bank, feed: Feed, coverage: float | None) -> Floats:
    """[1 or 3, sample]: the forecasts, and with a `coverage` their lower and upper bounds."""
    if coverage:
        return np.array(bank.observe(feed.streams, feed.values, feed.inputs, coverage)[:3])
    return bank.advance(feed.streams, feed.values, feed.inputs)[None]


def forecast_and_describe(
    bank: Bank, feed: Feed, coverage: float | None, every: Integers, lengths: Integers
) -> tuple[Floats, Facts]:
    """Also describe each stream after `every` so many samples, and at its end.

    All streams go to their next mark together, so that one can wait for the pool while the others go on.
    """
    laps, phases = np.divmod(feed.origins, every[feed.streams])
    marked = (phases + 1 == every[feed.streams]) | (feed.origins + 1 == lengths[feed.streams])
    order = np.argsort(laps, kind="stable")
    made, texts = np.empty((3 if coverage else 1, len(order))), []
    for lap in np.split(order, np.flatnonzero(np.diff(laps[order])) + 1):
        made[:, lap] = forecast(bank, Feed._make(column[lap] for column in feed), coverage)
        texts += [json.dumps(bank.describe(stream)) for stream in feed.streams[lap[marked[lap]]].tolist()]
    marks = order[marked[order]]
    return made, Facts(feed.streams[marks], feed.origins[marks], texts)
