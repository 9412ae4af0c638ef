"""Forecasts of the next several values, and how their intervals widen."""

import math
from typing import TYPE_CHECKING

import numpy as np

from garbf.arrays import Floats, Integers
from garbf.history import export_history

if TYPE_CHECKING:
    from garbf.bank import Bank

_COPY_BYTES = 4 << 20  # streams are copied a few at a time, so that the copies stay in cache


def forecast(bank: "Bank", streams: Integers, steps: int, coverage: float | None) -> tuple[Floats, Floats]:
    """[stream, step]: the paths and, if `coverage` is given, their intervals' half-widths."""
    paths, halves = np.empty((2, len(streams), steps))
    if not paths.size:
        return paths, halves
    horizon = bank.model.horizon
    length = max(steps, horizon)
    group = max(1, _COPY_BYTES // (bank.nbytes // len(bank) + 32 * length))
    for start in range(0, len(streams), group):
        rows = slice(start, start + group)
        chosen = streams[rows]
        source, own = (
            (bank, chosen) if horizon == 1 else (_one_step_twin(bank, chosen), np.arange(len(chosen)))
        )
        path = source.model.paths(source, own, length)
        if coverage is not None:
            growth = _growth(source, own, path)
            widths = bank.half_widths(chosen, coverage) / growth[:, horizon - 1]
            halves[rows] = widths[:, None] * growth[:, :steps]
        if horizon > 1:  # bend the path so that it meets the model's own forecast at its horizon
            miss = bank.latest(chosen) - path[:, horizon - 1]
            path += miss[:, None] * np.minimum(np.arange(1, length + 1) / horizon, 1)
        paths[rows] = path[:, :steps]
    return paths, halves


def roll_out(bank: "Bank", streams: Integers, steps: int) -> Floats:
    """Paths of a one-step model that takes each of its forecasts for the next sample."""
    fork, rest = bank.fork(streams, room=steps), steps - 1
    later = fork.imagine(np.arange(len(streams)).repeat(rest), np.zeros(len(streams) * rest))
    return np.column_stack([bank.latest(streams), later.reshape(len(streams), rest)])


def _growth(bank: "Bank", streams: Integers, path: Floats) -> Floats:
    """Each step's spread over the first's: √Σψ², where ψ is the path's response to one usual error."""
    response = np.ones_like(path)
    if path.shape[1] > 1:
        surprise, own = bank.errors.scale[streams], np.arange(len(streams))
        fork = bank.fork(streams, room=1)
        fork.imagine(own, surprise)
        moved = fork.model.paths(fork, own, path.shape[1] - 1) - path[:, 1:]
        np.divide(moved, surprise[:, None], out=response[:, 1:], where=surprise[:, None] > 0)
    growth: Floats = np.sqrt(np.cumsum(response**2, axis=1))
    return growth


def _one_step_twin(bank: "Bank", streams: Integers) -> "Bank":
    """A bank of the same model at horizon 1, trained on what `streams` still hold."""
    twin = type(bank)(bank.model.fresh(horizon=1), len(streams), bank.inputs)
    held = export_history(bank.history, streams)
    samples = held["samples"][:, :, ::-1].transpose(0, 2, 1).reshape(-1, 1 + bank.inputs)
    known = held["known"].copy()
    known[:, -1] = held["count"] >= bank.history.length  # a stand-in must start the replay, or none would
    values = np.where(known[:, ::-1].ravel(), samples[:, 0], math.nan)
    twin.advance(np.arange(len(streams)).repeat(bank.history.length), values, samples[:, 1:])
    return twin
