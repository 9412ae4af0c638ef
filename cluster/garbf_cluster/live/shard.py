"""One worker's share of the live streams: a bank, fed with rows that the log can replay."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

import garbf
from garbf.arrays import Floats, Integers
from garbf.decomposition import Decomposer
from garbf.errors import SetupError

Call = tuple[Any, ...]
"""The name of a method of `Shard`, then its arguments."""

ANSWERS = ("forecast", "lower", "upper", "surprise")


def row_type(inputs: int) -> np.dtype[np.void]:
    """A sample as it is logged. `steps` is how far it moves its stream's time: over 1 after skipped
    samples, and under 1 if it is not to be learnt."""
    return np.dtype(
        [("slot", "<i4"), ("steps", "<i4"), ("seq", "<i8"), ("value", "<f8"), ("inputs", "<f8", (inputs,))]
    )


def grouping(keys: NDArray[np.int32]) -> Integers:
    """The stable order that brings equal keys together. NumPy sorts 16-bit keys in linear time."""
    order = np.argsort(keys.astype(np.uint16), stable=True)
    if keys.max(initial=0) >> 16:
        order = order[np.argsort((keys[order] >> 16).astype(np.uint16), stable=True)]
    return order


class Layout(NamedTuple):
    """Streams occupy numbered slots, which are dealt to the shards in turn."""

    slots: int
    shards: int
    inputs: int
    coverage: float


class Shard:
    def __init__(self, model: garbf.Model, layout: Layout, decomposer: Decomposer | None = None) -> None:
        self._layout = layout
        # Pages of zeros take no memory until they are written, so the bank never has to grow.
        streams = -(-layout.slots // layout.shards)
        try:
            self._bank = garbf.Bank(model, streams=streams, inputs=layout.inputs, decomposer=decomposer)
            self._latest = np.zeros((streams, len(ANSWERS)))
        except MemoryError:
            raise SetupError(f"A worker has no memory for {streams:,} streams: lower max_streams.") from None
        self._rows = row_type(layout.inputs)

    def run(self, calls: Sequence[Call]) -> list[Any]:
        return [getattr(self, method)(*arguments) for method, *arguments in calls]

    def rehearse(self) -> None:
        """Load the kernels now, while the shard is empty, so that no request waits for them."""
        self.observe(np.array([(0, 1, 0, 0.0, 0.0)], self._rows).tobytes())
        self.describe(0, 1)
        self.reset(0)

    def observe(self, packed: bytes) -> bytes:
        """Learn rows and give `ANSWERS` for each. Both are bytes, which pickle fastest."""
        rows = np.frombuffer(packed, self._rows)
        order = grouping(rows["slot"])  # stream by stream, so that each state is fetched from memory once
        rows = rows.take(order)
        streams = rows["slot"].astype(np.int64) // self._layout.shards
        answers = (self._learn if (rows["steps"] == 1).all() else self._learn_unevenly)(streams, rows)
        last = np.flatnonzero(np.append(streams[1:] != streams[:-1], len(streams) > 0))
        self._latest[streams[last]] = answers[last]
        places = np.empty_like(order)
        places[order] = np.arange(len(order))
        return answers.take(places, axis=0).tobytes()

    def replay(self, packed: bytes) -> None:
        self.observe(packed)

    def describe(self, slot: int, steps: int) -> dict[str, Any] | str:
        """A stream's facts, its latest forecast and its next `steps` values, or why there are none."""
        try:
            return self._describe(slot, steps)
        except Exception as error:  # the state is untouched, and a rebuild would only fail here again
            return f"The model cannot say: {error}"

    def _describe(self, slot: int, steps: int) -> dict[str, Any]:
        stream = slot // self._layout.shards
        facts = self._bank.describe(stream) | dict(zip(ANSWERS, self._latest[stream].tolist(), strict=True))
        if steps:
            ahead = self._bank.forecast_intervals(np.array([stream]), steps, self._layout.coverage)
            facts["next"] = {name: column[0].tolist() for name, column in zip(ANSWERS, ahead, strict=False)}
        return facts

    def reset(self, slot: int) -> None:
        self._bank.reset(np.array([slot // self._layout.shards]))

    def export(self, slots: Integers) -> NDArray[np.void]:
        """The whole state of each stream as one record, so that any shard can take any of them."""
        streams = slots // self._layout.shards
        arrays = self._bank.export(streams) | {"latest_answer": self._latest[streams]}
        states = np.empty(
            len(slots), [(name, array.dtype, array.shape[1:]) for name, array in arrays.items()]
        )
        for name, array in arrays.items():
            states[name] = array
        return states

    def restore(self, slots: Integers, states: NDArray[np.void]) -> None:
        streams = slots // self._layout.shards
        arrays = {name: states[name] for name in states.dtype.names or ()}
        self._latest[streams] = arrays.pop("latest_answer")
        self._bank.restore(streams, arrays)

    def _learn(self, streams: Integers, rows: NDArray[np.void]) -> Floats:
        answers = self._bank.observe(streams, rows["value"], rows["inputs"], self._layout.coverage)
        return np.stack(answers, axis=1)

    def _learn_unevenly(self, streams: Integers, rows: NDArray[np.void]) -> Floats:
        """Put gaps in for skipped samples, and answer unlearnt rows with their stream's forecast so far."""
        steps = rows["steps"].clip(0)
        learnt = steps > 0
        places = np.cumsum(steps)[learnt] - 1
        filled = np.empty(steps.sum(), self._rows)
        filled["value"] = filled["inputs"] = np.nan
        filled[places] = rows[learnt]
        answers = self._latest[streams]
        answers[learnt] = self._learn(streams.repeat(steps), filled)[places]
        known = learnt | (np.diff(streams, prepend=-1) != 0)
        answers = answers[np.maximum.accumulate(known * np.arange(len(rows)))]
        answers[~learnt, ANSWERS.index("surprise")] = np.nan
        return answers
