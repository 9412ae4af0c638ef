"""Rank 0: deals requests to the other ranks, returns their answers and notices when one hangs."""

import json
import os
import resource
import threading
import time
from collections import deque
from typing import NoReturn

from mpi4py import MPI

from garbf_cluster.pool.intake import Intake, Task, listen
from garbf_cluster.pool.mailbox import LONGEST_PAUSE, collect, pause_after
from garbf_cluster.pool.wire import ALIVE, READY, Orders

# Each rank holds requests in reserve, so that this one can sleep while they work.
_HELD = 4


def serve(world: MPI.Intracomm) -> NoReturn:
    orders = Orders(*json.loads(input()))
    threading.Thread(target=_exit_with_driver, daemon=True).start()
    if world.size != orders.ranks + 1:
        raise SystemExit(
            f"{orders.ranks + 1} processes were asked for, but MPI joined {world.size}. The launcher "
            "does not suit the MPI library: set MPI4PY_LIBMPI to the path of the library that it came with."
        )
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    if most_files != resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # one for each worker
    listener = listen(orders)
    dealer = _Dealer(world, Intake(listener, orders.key))
    dealer.await_ranks()
    print(READY + json.dumps(listener.getsockname()), flush=True)
    while True:
        dealer.work_for(min(1.0, orders.timeout / 4))
        if rank := dealer.silent_rank(orders.timeout):
            raise SystemExit(f"Rank {rank} has not answered for {orders.timeout:g} s.")
        print(ALIVE, flush=True)


def _exit_with_driver() -> None:
    while os.read(0, 1):
        pass
    os._exit(1)  # a launcher ends the other ranks when one fails


class _Dealer:
    def __init__(self, world: MPI.Intracomm, intake: Intake) -> None:
        self._world = world
        self._intake = intake
        ranks = range(1, world.size)
        # MPI keeps messages between two ranks in order, so an answer is to the rank's oldest task.
        self._held: dict[int, deque[tuple[Task, MPI.Request]]] = {rank: deque() for rank in ranks}
        self._busy_since: dict[int, float] = {}  # oldest first
        # The ranks that hold 0, 1, ... tasks, as ordered sets, so that each takes its turn.
        self._by_load: list[dict[int, None]] = [dict.fromkeys(ranks), *({} for _ in range(_HELD))]
        self._active = time.monotonic()
        self._task_seconds = 0.0  # a running mean

    def await_ranks(self) -> None:
        for _ in self._held:
            while not collect(self._world):
                time.sleep(0.005)

    def work_for(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (now := time.monotonic()) < end:
            while letter := collect(self._world):
                self._return(*letter)
            pause = self._pause(now) if self._busy_since else end - now
            least_loaded = next(filter(None, self._by_load[:_HELD]), None)
            if not least_loaded:
                time.sleep(pause)
            elif task := self._intake.take(pause):
                self._deal(next(iter(least_loaded)), task)

    def silent_rank(self, timeout: float) -> int | None:
        overdue = time.monotonic() - timeout
        return next((rank for rank, since in self._busy_since.items() if since < overdue), None)

    def _pause(self, now: float) -> float:
        # A large message moves only while both ends are inside MPI, and its rank is idle until it has.
        newest = next(reversed(self._busy_since))
        if not self._held[newest][0][1].Test():
            return pause_after(now - self._busy_since[newest])
        if not any(self._by_load[: _HELD - 1]):  # every rank has reserves
            return min(max(self._task_seconds, pause_after(now - self._active)), LONGEST_PAUSE)
        # A worker may be waiting, so look most often around the time that the oldest task should end.
        early = next(iter(self._busy_since.values())) + self._task_seconds - now
        return min(early / 2, 0.001) if early > 0 else pause_after(-early)

    def _deal(self, rank: int, task: Task) -> None:
        self._held[rank].append((task, self._world.Isend(task.message, rank)))
        self._move(rank, 1)
        self._busy_since.setdefault(rank, self._active)

    def _return(self, rank: int, reply: bytearray) -> None:
        task, sending = self._held[rank].popleft()
        sending.Wait()
        task.replies.put(reply)
        self._move(rank, -1)
        self._task_seconds += (self._active - self._busy_since.pop(rank) - self._task_seconds) / 8
        if self._held[rank]:
            self._busy_since[rank] = self._active

    def _move(self, rank: int, change: int) -> None:
        load = len(self._held[rank])
        del self._by_load[load - change][rank]
        self._by_load[load][rank] = None
        self._active = time.monotonic()
