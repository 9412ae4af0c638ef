"""Keeps the state of tasks that stopped early, so that halving's survivors go on from there."""

from collections.abc import Container
from dataclasses import replace
from typing import NamedTuple

from garbf.arrays import Integers
from garbf_cluster.sweep.task import Task

_MOST_BYTES = 512 << 20


class _Kept(NamedTuple):
    position: Integers
    carry: bytes
    attempt: int
    stateless: bool


class Shelf:
    """A task whose state is not here starts again from the first sample, with the same result."""

    def __init__(self) -> None:
        self._kept: dict[tuple[int, bytes], _Kept] = {}
        self._bytes = 0

    @property
    def has_room(self) -> bool:
        return self._bytes < _MOST_BYTES

    def put(self, task: Task, carry: bytes, *, stateless: bool) -> None:
        """A `stateless` carry holds scores but no model, as a split series leaves it."""
        self._kept[task.setting, task.series.tobytes()] = _Kept(task.goal, carry, task.attempt, stateless)
        self._bytes += len(carry)

    def resume(self, task: Task) -> tuple[Task, bool]:
        """`task` from where it stopped, and whether its carry is stateless."""
        kept = self._kept.pop((task.setting, task.series.tobytes()), None)
        self._bytes -= len(kept.carry) if kept else 0
        if kept is None or (kept.position >= task.goal).all():
            return task, False
        return replace(task, start=kept.position, carry=kept.carry, attempt=kept.attempt), kept.stateless

    def keep_only(self, settings: Container[int]) -> None:
        self._kept = {key: kept for key, kept in self._kept.items() if key[0] in settings}
        self._bytes = sum(len(kept.carry) for kept in self._kept.values())
