"""Which slot holds each stream, and how far its `seq` has come."""

from collections.abc import Iterable
from http import HTTPStatus
from itertools import islice, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from garbf.compiled import Kernel
from garbf_cluster.live.shard import row_type
from garbf_jobs.service.batch import UNNUMBERED, Batch
from garbf_jobs.service.refusal import RefusedError

STATUSES = ("learnt", "repeated", "late")
CURSOR = ("next_seq", "unbroken_since", "repeated", "late")
"""What is kept of each stream. All zeros means that it has had no sample."""
_NEXT, _SINCE, _REPEATED, _LATE = range(len(CURSOR))
_LONGEST_STEP = 2**30


def statuses(steps: NDArray[np.int32]) -> NDArray[np.int8]:
    """Each row's place in `STATUSES`."""
    return (1 - np.minimum(steps, 1)).astype(np.int8)


@Kernel
def _sequence(
    cursors: NDArray[np.int64], places: NDArray[np.int64], seqs: NDArray[np.int64], steps: NDArray[np.int64]
) -> None:
    """Number the unnumbered samples, and find how far each sample moves its stream's time."""
    for i in range(len(places)):
        cursor = cursors[places[i]]
        if seqs[i] == UNNUMBERED:
            seqs[i] = cursor[_NEXT]
        seq = seqs[i]
        if seq >= cursor[_NEXT]:
            first = cursor[_NEXT] == 0  # a stream may start at any number
            steps[i] = 1 if first else min(seq - cursor[_NEXT] + 1, _LONGEST_STEP)
            if seq > cursor[_NEXT]:
                cursor[_SINCE] = seq
            cursor[_NEXT] = seq + 1
        elif seq >= cursor[_SINCE]:
            steps[i] = 0
            cursor[_REPEATED] += 1
        else:
            steps[i] = -1
            cursor[_LATE] += 1


class Change(NamedTuple):
    """What one request does. This is all that the log holds."""

    names: dict[int, str | None]
    """Slots given to new streams, or taken from deleted ones."""
    rows: NDArray[np.void]


class Directory:
    """A change is first planned, which alters nothing, and is applied once it is in the log."""

    def __init__(self, inputs: int, max_streams: int, max_gap: int) -> None:
        self.row_type = row_type(inputs)
        self._max_streams, self._max_gap = max_streams, max_gap
        self.restore([], np.zeros((0, len(CURSOR)), np.int64))
        self.apply(Change({}, np.empty(0, self.row_type)))  # loads the kernel before any request needs it

    def restore(self, names: list[str | None], cursors: NDArray[np.int64]) -> None:
        self.names = names
        self.slots = {name: slot for slot, name in enumerate(names) if name is not None}
        self._free = dict.fromkeys(slot for slot, name in enumerate(names) if name is None)
        self._cursors = cursors

    def snapshot(self) -> tuple[list[str | None], NDArray[np.int64]]:
        return self.names.copy(), self._cursors[: len(self.names)].copy()

    def slot(self, name: str) -> int:
        if name not in self.slots:
            raise RefusedError(f"There is no stream {name!r:.300}.", HTTPStatus.NOT_FOUND)
        return self.slots[name]

    def cursor(self, slot: int) -> dict[str, int]:
        return dict(zip(CURSOR, self._cursors[slot].tolist(), strict=True))

    def plan(self, batch: Batch) -> Change:
        slots = np.fromiter(map(self.slots.get, batch.names, repeat(-1)), np.int64, len(batch.names))
        known = slots >= 0
        cursors = np.zeros((len(slots), len(CURSOR)), np.int64)
        cursors[known] = self._cursors[slots[known]]
        new = np.flatnonzero(~known)
        slots[new] = vacant = self._vacant(len(new))
        seqs, steps = batch.seqs.copy(), np.empty_like(batch.seqs)
        _sequence(cursors, batch.codes, seqs, steps)
        if steps.max(initial=0) > 1 and (steps[steps > 1] - 1).sum() > self._max_gap:
            raise RefusedError(
                f"The seq numbers skip more samples than max_gap, {self._max_gap:,}, most of all in stream "
                f"{batch.names[batch.codes[steps.argmax()]]!r}. Count samples one by one, or delete the "
                "stream to start it afresh."
            )
        rows = np.empty(len(seqs), self.row_type)
        rows["slot"], rows["steps"], rows["seq"] = slots[batch.codes], steps, seqs
        rows["value"], rows["inputs"] = batch.values, batch.inputs
        return Change(
            {slot: batch.names[code] for slot, code in zip(vacant, new.tolist(), strict=True)}, rows
        )

    def plan_removal(self, names: Iterable[str]) -> Change:
        return Change(dict.fromkeys(map(self.slot, names)), np.empty(0, self.row_type))

    def apply(self, change: Change) -> None:
        for slot, name in change.names.items():
            if name is None:
                del self.slots[str(self.names[slot])]
                self.names[slot], self._cursors[slot] = None, 0
                self._free[slot] = None
            elif slot == len(self.names):
                self.slots[name] = slot
                self.names.append(name)
            else:
                self.slots[name], self.names[slot] = slot, name
                del self._free[slot]
        if len(self.names) > len(self._cursors):
            self._cursors = np.pad(self._cursors, [(0, len(self.names)), (0, 0)])
        seqs = change.rows["seq"].copy()
        _sequence(self._cursors, change.rows["slot"].astype(np.int64), seqs, np.empty_like(seqs))

    def _vacant(self, count: int) -> list[int]:
        if count and len(self.slots) + count > self._max_streams:
            raise RefusedError(
                f"This would make {len(self.slots) + count:,} streams, and max_streams is "
                f"{self._max_streams:,}: delete some, or raise it under [serve].",
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
            )
        reused = list(islice(self._free, count))
        return [*reused, *range(len(self.names), len(self.names) + count - len(reused))]
