"""The service without its HTTP: sequences samples, logs them, and has the shards learn them."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from http import HTTPStatus
from typing import Any

import numpy as np
from numpy.typing import NDArray

from garbf_cluster.live.hosts import Host
from garbf_cluster.live.lane import Lane
from garbf_cluster.live.shard import ANSWERS, grouping
from garbf_jobs.job.serve import ServeSpec
from garbf_jobs.service import checkpoint
from garbf_jobs.service.activity import Activity
from garbf_jobs.service.batch import Batch
from garbf_jobs.service.directory import Change
from garbf_jobs.service.refusal import RefusedError
from garbf_jobs.service.store import Store

# Small enough that a shard, which answers nothing while it copies a part, is back in a few milliseconds.
_PART_BYTES = 2**21
_REST = 3  # however large the state, checkpoints are being written for at most a quarter of the time

notices = logging.getLogger("garbf")


class Engine:
    """Runs on one event loop. Nothing is awaited between logging a change and queueing it for the shards,
    so each shard sees changes in the order of the log."""

    def __init__(self, store: Store, spec: ServeSpec, open_host: Callable[[int], Host], shards: int) -> None:
        self.store, self.spec, self.directory = store, spec, store.directory
        self.lanes = [
            Lane(f"worker {shard}", partial(open_host, shard), partial(store.history, shard, shards))
            for shard in range(shards)
        ]
        self.activity = Activity(self.lanes, self.directory)
        self._saving = asyncio.Lock()

    async def start(self) -> None:
        await asyncio.gather(*(lane.start(self.store.log.last) for lane in self.lanes))

    def close(self) -> None:
        for lane in self.lanes:
            lane.close()

    async def observe(self, batch: Batch) -> tuple[NDArray[np.void], NDArray[np.float64]]:
        """Learn a batch, and return its rows and their `ANSWERS` once it is on disk."""
        start = time.perf_counter()
        change = self.directory.plan(batch)
        rows, answers = change.rows, np.empty((len(change.rows), len(ANSWERS)))
        if not len(rows):
            return rows, answers
        shares = self._share(rows["slot"])
        record, durable = self._commit(change, shares)
        results = []
        for lane, places in shares.items():
            share = rows.take(places)
            work = int(np.maximum(share["steps"], 1).sum())
            results.append(lane.submit(("observe", share.tobytes()), work, record))
        await self._settle(durable)
        for places, result in zip(shares.values(), results, strict=True):
            answers[places] = np.frombuffer(await result).reshape(-1, len(ANSWERS))
        self.activity.answered(rows, answers, time.perf_counter() - start)
        return rows, answers

    async def describe(self, name: str, steps: int) -> dict[str, Any]:
        slot = self.directory.slot(name)
        lane, cursor = self._lane(slot), self.directory.cursor(slot)
        self._admit([lane])
        facts = await lane.submit(("describe", slot, steps), steps)
        if isinstance(facts, str):
            raise RefusedError(facts)
        return {"series": name} | cursor | dict(facts)

    async def delete(self, *names: str) -> None:
        change = self.directory.plan_removal(names)
        record, durable = self._commit(change, set(map(self._lane, change.names)))
        emptied = [self._lane(slot).submit(("reset", slot), record=record) for slot in change.names]
        await self._settle(durable)
        await asyncio.gather(*emptied)
        self.activity.forget(list(change.names))

    async def keep_saving(self) -> None:
        took = 0.0
        while True:
            await asyncio.sleep(max(self.spec.checkpoint_seconds, _REST * took))
            start = time.monotonic()
            await self.save()
            took = time.monotonic() - start

    async def save(self) -> None:
        """Write a checkpoint between batches, and trim the log. If it fails, the log still has everything."""
        async with self._saving:
            if self.store.log.last == self.store.saved:
                return
            try:
                await self._save()
            except OSError as error:
                notices.warning("No checkpoint was written, so the log goes on growing: %s", error)
                self.activity.checkpoints.labels("failed").inc()
            else:
                self.activity.checkpoints.labels("written").inc()

    async def _save(self) -> None:
        log, shards = self.store.log, len(self.lanes)
        log.rotate()
        record, (names, cursors) = log.last, self.directory.snapshot()
        writer = checkpoint.Writer(self.store.folder, record, names, cursors)
        try:
            for shard, lane in enumerate(self.lanes):
                left, count = range(shard, len(names), shards), 1
                while left:
                    part, left = checkpoint.Part(left[:count], log.last), left[count:]
                    states = await lane.submit(("export", np.array(part.slots)))
                    await asyncio.to_thread(writer.add, part, states)
                    count = max(1, _PART_BYTES // states.itemsize)
            await log.sync()  # no part may be ahead of the log
            await asyncio.to_thread(writer.commit)
        finally:
            await asyncio.to_thread(writer.discard)
        self.store.saved = record
        await asyncio.to_thread(log.trim, record)

    def _lane(self, slot: int) -> Lane:
        return self.lanes[slot % len(self.lanes)]

    def _share(self, slots: NDArray[np.int32]) -> dict[Lane, NDArray[np.int64]]:
        """The places of each lane's rows."""
        shards = slots % len(self.lanes)
        order, counts = grouping(shards), np.bincount(shards)
        ends = counts.cumsum()
        return {
            self.lanes[shard]: order[ends[shard] - counts[shard] : ends[shard]]
            for shard in counts.nonzero()[0]
        }

    def _admit(self, lanes: Iterable[Lane]) -> None:
        for lane in lanes:
            if lane.stuck:
                raise RefusedError(f"Cannot rebuild {lane.name} yet: retry.", HTTPStatus.SERVICE_UNAVAILABLE)
            if lane.backlog >= self.spec.max_backlog:
                raise RefusedError(
                    f"Too much is waiting for {lane.name}: retry.", HTTPStatus.TOO_MANY_REQUESTS
                )

    def _commit(self, change: Change, lanes: Iterable[Lane]) -> tuple[int, Awaitable[None]]:
        """Log a change, and start the flush, which then overlaps with the shards' work."""
        self._admit(lanes)
        try:
            return self.store.commit(change), self.store.log.sync()
        except OSError as error:
            message = f"The log cannot be written, so nothing was changed: {error.strerror}."
            raise RefusedError(message, HTTPStatus.SERVICE_UNAVAILABLE) from None

    async def _settle(self, durable: Awaitable[None]) -> None:
        try:
            await durable
        except OSError as error:
            message = f"The disk failed, and may not hold this request: {error.strerror}. Restart the server."
            raise RefusedError(message, HTTPStatus.INTERNAL_SERVER_ERROR) from None
