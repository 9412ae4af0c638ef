"""Where a shard runs: in a thread of this process, or on a Ray actor."""

import asyncio
import os
import pickle
from collections.abc import Awaitable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, Protocol

import garbf
from garbf_cluster import pool
from garbf_cluster.live.shard import Call, Layout, Shard
from garbf_cluster.user_code import UserCode


class Recipe(NamedTuple):
    """What it takes to build a shard in another process."""

    kind: str
    params: dict[str, Any]
    layout: Layout
    user_code: UserCode
    pool_address: Any


class LiveShard:
    """Builds its shard on the first call, so that a failure comes back as that call's own error."""

    def __init__(self, recipe: Recipe) -> None:
        self._recipe = recipe

    def open(self) -> int:
        kind, params, layout, user_code, address = self._recipe
        user_code.install()
        self._shard = Shard(garbf.create(kind, **params), layout, address and pool.Client(address))
        self._shard.rehearse()
        return os.getpid()

    def run(self, calls: list[Call]) -> list[Any]:
        return self._shard.run(calls)

    def run_pickled(self, calls: bytes) -> bytes:
        """Ray passes plain bytes as they are, which saves a tenth of a small call's time."""
        return pickle.dumps(self.run(pickle.loads(calls)))


class Host(Protocol):
    async def open(self) -> int:
        """Build an empty shard, and return the id of the process that holds it."""

    async def run(self, calls: list[Call]) -> list[Any]: ...

    def close(self) -> None: ...


class ThreadHost:
    def __init__(self, recipe: Recipe, shard: int) -> None:
        self._shard = LiveShard(recipe)
        self._thread = ThreadPoolExecutor(1, f"garbf-shard-{shard}")

    async def open(self) -> int:
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._shard.open)

    async def run(self, calls: list[Call]) -> list[Any]:
        return await asyncio.get_running_loop().run_in_executor(self._thread, self._shard.run, calls)

    def close(self) -> None:
        self._thread.shutdown(wait=False)


class ActorHost:
    def __init__(self, recipe: Recipe, shard: int) -> None:
        import ray
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        # No CPU is reserved: after a node is lost, its shards must still find a place on the others.
        # Ray would put such actors on nodes at random, even with SPREAD.
        nodes = ray.nodes()  # type: ignore[no-untyped-call]
        place = NodeAffinitySchedulingStrategy(node_for(shard, nodes), soft=True)
        options = {"num_cpus": 0, "scheduling_strategy": place, "enable_task_events": False}
        self._actor: Any = ray.remote(LiveShard).options(**options).remote(recipe)

    async def open(self) -> int:
        return int(await _outcome(self._actor.open.remote()))

    async def run(self, calls: list[Call]) -> list[Any]:
        return list(pickle.loads(await _outcome(self._actor.run_pickled.remote(pickle.dumps(calls)))))

    def close(self) -> None:
        import ray

        ray.kill(self._actor)


def node_for(shard: int, nodes: list[dict[str, Any]]) -> str:
    """Shards are dealt to the living nodes in turn, one for each core."""
    cores = {node["NodeID"]: int(node["Resources"].get("CPU", 0)) for node in nodes if node["Alive"]}
    places = sorted((core, node) for node in cores for core in range(cores[node])) or [(0, min(cores))]
    return str(places[shard % len(places)][1])


async def _outcome(call: Awaitable[Any]) -> Any:
    """A call's result, or its own error, without the traceback that Ray puts in the message."""
    try:
        return await call
    except Exception as error:
        raise getattr(error, "cause", error) from None
