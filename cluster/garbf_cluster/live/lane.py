"""The ordered queue in front of one shard, which rebuilds the shard whenever it is lost."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from garbf_cluster.live.hosts import Host
from garbf_cluster.live.shard import Call

_IDLE_CHECK = 1.0
_LONGEST_PAUSE = 5.0
# What a call adds to the backlog besides its samples, so that small calls cannot pile up without end.
_CALL_WEIGHT = 500

notices = logging.getLogger("garbf")


class _Waiting(NamedTuple):
    call: Call
    weight: int
    record: int
    result: asyncio.Future[Any]


class Lane:
    """Runs calls in the order submitted. Each takes effect exactly once, however often the shard dies.

    `history(record)` yields the calls that bring a new shard up to that record of the log.
    """

    def __init__(
        self, name: str, open_host: Callable[[], Host], history: Callable[[int], Iterator[list[Call]]]
    ) -> None:
        self.name = name
        self.backlog = 0
        self.rebuilds = 0
        self.ready = False
        self.stuck = False
        """Whether a rebuild has failed to get the work done."""
        self._open_host, self._history = open_host, history
        self._waiting: list[_Waiting] = []
        self._arrival = asyncio.Event()

    async def start(self, record: int) -> None:
        """Build the shard as it was after `record`. A failure here is the caller's, and is not retried."""
        self._applied = record
        await self._build()
        self._task = asyncio.create_task(self._work())

    def submit(self, call: Call, samples: int = 0, record: int = 0) -> asyncio.Future[Any]:
        """Queue a call. One that changes the shard names the log record that would replay it."""
        result = asyncio.get_running_loop().create_future()
        self._waiting.append(_Waiting(call, samples + _CALL_WEIGHT, record, result))
        self.backlog += samples + _CALL_WEIGHT
        self._arrival.set()
        return result

    def close(self) -> None:
        if hasattr(self, "_task"):
            self._task.cancel()
            self._host.close()

    async def _work(self) -> None:
        while True:
            if not self._waiting:
                self._arrival.clear()
                with suppress(TimeoutError):  # the empty round that follows finds a dead shard
                    async with asyncio.timeout(_IDLE_CHECK):
                        await self._arrival.wait()
            await self._round()

    async def _round(self) -> None:
        """Send everything that waits as one message, so that a busy shard gets fewer and larger ones."""
        taken, self._waiting = self._waiting, []
        results = await self._insist([waiting.call for waiting in taken])
        for waiting, result in zip(taken, results, strict=True):
            self.backlog -= waiting.weight
            self._applied = max(self._applied, waiting.record)
            if not waiting.result.cancelled():
                waiting.result.set_result(result)

    async def _insist(self, calls: list[Call]) -> list[Any]:
        pause = 0.0
        while True:
            try:
                if not self.ready:
                    self.rebuilds += 1
                    await self._build()
                results = await self._host.run(calls)
            except Exception as error:  # whatever it was, the shard may be half-way through a batch
                notices.warning("Rebuilding %s: %s", self.name, str(error).partition("\n")[0] or repr(error))
                self.ready, self.stuck = False, pause > 0
                self._host.close()
                await asyncio.sleep(pause)
                pause = min(2 * pause + 0.1, _LONGEST_PAUSE)
            else:
                self.stuck = False
                return results

    async def _build(self) -> None:
        self._host = self._open_host()
        self.pid = await self._host.open()
        history = self._history(self._applied)
        while (calls := await asyncio.to_thread(next, history, None)) is not None:
            await self._host.run(calls)
        self.ready = True
