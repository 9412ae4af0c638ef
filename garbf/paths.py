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
        path, half = source.model.paths(source, own, length, coverage)
        if horizon > 1:  # bend the path and its interval to meet the model's own at its horizon
            share = np.minimum(np.arange(1, length + 1) / horizon, 1)
            path += np.outer(bank.latest(chosen) - path[:, horizon - 1], share)
            if coverage is not None:
                half = _rescaled(half, horizon, bank.half_widths(chosen, coverage))
        paths[rows], halves[rows] = path[:, :steps], half[:, :steps]
    return paths, halves


def by_feedback(bank: "Bank", streams: Integers, steps: int, coverage: float | None) -> tuple[Floats, Floats]:
    """Paths of a one-step model that takes each of its forecasts for the next sample.

    Intervals widen by √Σψ², where ψ is the path's response to one error of the usual size.
    """
    path = roll_out(bank, streams, steps)
    if coverage is None:
        return path, np.zeros_like(path)
    response, surprise = np.ones_like(path), bank.errors.scale[streams, None]
    moved = roll_out(bank, streams, steps, surprise[:, 0]) - path
    np.divide(moved[:, 1:], surprise, out=response[:, 1:], where=surprise > 0)
    return path, bank.half_widths(streams, coverage)[:, None] * np.sqrt(np.cumsum(response**2, axis=1))


def roll_out(bank: "Bank", streams: Integers, steps: int, surprise: Floats | float = 0.0) -> Floats:
    """[stream, step]: the forecasts if each came true, but for a `surprise` in the first."""
    if steps == 1:
        return bank.latest(streams)[:, None]
    surprises = np.zeros((len(streams), steps - 1))
    surprises[:, 0] = surprise
    later = bank.fork(streams, room=steps).imagine(
        np.arange(len(streams)).repeat(steps - 1), surprises.ravel()
    )
    return np.column_stack([bank.latest(streams), later.reshape(surprises.shape)])


def _rescaled(halves: Floats, step: int, wanted: Floats) -> Floats:
    """`halves` in proportion, with `wanted` at `step`; or throughout, if there is no width to scale."""
    own = halves[:, step - 1 : step]
    shape: Floats = np.divide(halves, own, out=np.ones_like(halves), where=(own > 0) & (own < math.inf))
    return shape * wanted[:, None]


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
