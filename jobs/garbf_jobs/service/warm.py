"""Warm start: the service learns a data set before it takes requests."""

import logging

import numpy as np
import orjson

from garbf.files import replacing, sync
from garbf_jobs.data import Dataset
from garbf_jobs.data.cells import listing
from garbf_jobs.service.batch import Batch
from garbf_jobs.service.engine import Engine

_CHUNK = 100_000

notices = logging.getLogger("garbf")


async def warm_start(engine: Engine, history: Dataset | None) -> None:
    """Learn the series that have no stream yet, all or none: one that was cut short is undone first.

    A stream that exists is left alone, since nothing says how its samples line up with the file's.
    """
    folder, held = engine.store.folder, engine.directory.slots
    unfinished = folder / "warming.json"
    if unfinished.exists():
        await engine.delete(*(name for name in orjson.loads(unfinished.read_bytes()) if name in held))
    if history:
        for note in history.notes:
            notices.info(note)
        if kept := [name for name in history.names if name in held]:
            notices.info("These streams exist, and go on from their own state: %s.", listing(kept))
        with replacing(unfinished) as draft:
            draft.write_bytes(orjson.dumps([name for name in history.names if name not in held]))
        await _learn_new(engine, history)
    unfinished.unlink(missing_ok=True)
    sync(folder)


async def _learn_new(engine: Engine, history: Dataset) -> None:
    """A sample's place in its series is its `seq`."""
    new = np.array([name not in engine.directory.slots for name in history.names])
    for start in range(0, len(history.values), _CHUNK):
        places = np.arange(start, min(start + _CHUNK, len(history.values)))
        series = np.searchsorted(history.offsets, places, side="right") - 1
        places, series = places[new[series]], series[new[series]]
        present, codes = np.unique(series, return_inverse=True)
        names, seqs = [history.names[index] for index in present], places - history.offsets[series]
        await engine.observe(Batch(names, codes, history.values[places], seqs, history.inputs[places]))
