"""Warm start: the service learns a data set before it takes requests."""

import logging

import numpy as np

from garbf_jobs.data import Dataset
from garbf_jobs.service.batch import Batch
from garbf_jobs.service.engine import Engine

_CHUNK = 100_000


async def warm_start(engine: Engine, history: Dataset) -> None:
    """A sample's place in its series is its `seq`, so a second start learns only what is new."""
    for note in history.notes:
        logging.getLogger("garbf").info(note)
    directory, names = engine.directory, history.names
    known = np.array(
        [
            directory.cursor(directory.slots[name])["next_seq"] if name in directory.slots else 0
            for name in names
        ]
    )
    for start in range(0, len(history.values), _CHUNK):
        places = np.arange(start, min(start + _CHUNK, len(history.values)))
        series = np.searchsorted(history.offsets, places, side="right") - 1
        seqs = places - history.offsets[series]
        new = seqs >= known[series]
        present, codes = np.unique(series[new], return_inverse=True)
        values, inputs = history.values[places[new]], history.inputs[places[new]]
        await engine.observe(Batch([names[index] for index in present], codes, values, seqs[new], inputs))
    await engine.save()
