"""Many streams under one model, advanced by one compiled call per batch."""

import math
import time
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from garbf import arguments, paths
from garbf.arrays import Arrays, Floats, Integers, counters
from garbf.decomposition import Decomposer, Inline
from garbf.driver import driver
from garbf.intervals import half_widths
from garbf.store import Store

if TYPE_CHECKING:
    from garbf.model import Model

_NO_BANDS = np.empty((2, 0))
_FIRST_STRIDE = 1024
_STRIDE_SECONDS = 0.05  # compiled code cannot be interrupted, so it returns about this often


class Observation(NamedTuple):
    forecast: Floats
    lower: Floats
    upper: Floats
    surprise: Floats
    """The sample's error as a multiple of the stream's usual error; NaN where none was scored."""


class Batch(NamedTuple):
    """Checked samples and room for their forecasts, in the order of the driver's arguments."""

    streams: Integers
    values: Floats
    inputs: Floats
    out: Floats
    bands: Floats = _NO_BANDS
    coverage: float = 0.0
    real: bool = True


class Bank(Store):
    """Independent streams, numbered from 0, that share a model's parameters. It is not thread-safe.

    >>> import garbf
    >>> bank = garbf.Bank(garbf.create("seasonal", season=2), streams=2)
    >>> bank.advance([0, 1, 0, 1], [1.0, 10.0, 2.0, 20.0])
    array([ 1., 10.,  1., 10.])
    >>> bank.forecast([1], steps=3)
    array([[10., 20., 10.]])
    """

    def __new__(cls, model: "Model | None" = None, *args: Any, **kwargs: Any) -> "Bank":
        return super().__new__((model and model.bank_class) or cls)

    def __init__(
        self, model: "Model", streams: int = 1, inputs: int = 0, decomposer: Decomposer | None = None
    ) -> None:
        super().__init__(model, streams, inputs)
        self.decomposer = decomposer or Inline()
        self.plan = model.plan(inputs)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.model.fresh(), len(self), self.inputs), self.export(np.arange(len(self)))

    def __setstate__(self, arrays: Arrays) -> None:
        self.restore(np.arange(len(self)), arrays)

    def _allocate(self, streams: int, length: int) -> None:
        super()._allocate(streams, length)
        for bound in ("_kernel", "_single"):
            vars(self).pop(bound, None)

    def compile(self) -> None:
        """Compile or load the kernel now, rather than on the first sample."""
        self._kernel  # noqa: B018

    def advance(self, streams: ArrayLike, values: ArrayLike, inputs: ArrayLike | None = None) -> Floats:
        """Feed values[i] to stream streams[i], in order, and return the forecast made after each."""
        self._feed(batch := self._batch(streams, values, inputs))
        return batch.out

    def observe(
        self, streams: ArrayLike, values: ArrayLike, inputs: ArrayLike | None = None, coverage: float = 0.9
    ) -> Observation:
        """`advance`, with an interval around each forecast and a surprise score for each sample."""
        batch = self._batch(streams, values, inputs)
        half, surprise = bands = np.empty((2, len(batch.out)))
        self._feed(Batch(*batch[:4], bands, arguments.coverage(coverage)))
        return Observation(batch.out, batch.out - half, batch.out + half, surprise)

    def step(self, value: float, inputs: ArrayLike | None = None) -> float:
        """`advance` for one sample of stream 0, at the least cost."""
        call, cell, covariates = self._single
        if inputs is not None or self.inputs:
            covariates[:] = arguments.inputs(
                None if inputs is None else np.atleast_2d(inputs), 1, self.inputs
            )
        try:
            cell[0] = value
        except TypeError:
            cell[0] = arguments.value(value)
        while not call():
            self.model.attend(self, 0)
        forecast: float = cell[1]
        return forecast

    def imagine(self, streams: Integers, surprises: Floats) -> Floats:
        """Feed each stream its own latest forecast plus a surprise, learning nothing. Use it on a `fork`."""
        held = np.full((len(streams), self.inputs), math.nan)
        self._feed(batch := self._batch(streams, surprises, held)._replace(real=False))
        return batch.out

    def latest(self, streams: ArrayLike) -> Floats:
        """The newest forecast of each stream; NaN before its first good sample."""
        chosen = self.checked(streams)
        return np.where(self.history.count[chosen] > 0, self.errors.latest[chosen], math.nan)

    def half_widths(self, streams: ArrayLike, coverage: float = 0.9) -> Floats:
        """How far each stream's interval reaches on either side of its latest forecast."""
        chosen = self.checked(streams)
        out = np.empty(len(chosen))
        half_widths(self.errors, chosen, arguments.coverage(coverage), out)
        return out

    def forecast(self, streams: ArrayLike, steps: int) -> Floats:
        """[stream, step]: the next values, whatever the horizon. Covariates are held; nothing is learnt."""
        return paths.forecast(self, self.checked(streams), arguments.steps(steps), None)[0]

    def forecast_intervals(
        self, streams: ArrayLike, steps: int, coverage: float = 0.9
    ) -> tuple[Floats, Floats, Floats]:
        """`forecast`, then the lower and the upper bounds around it."""
        path, half = paths.forecast(self, self.checked(streams), arguments.steps(steps), coverage)
        return path, path - half, path + half

    def fork(self, streams: Integers, room: int = 0) -> "Bank":
        """Copies of `streams`, in which `room` more samples push none out of the history.

        The next call reuses the same bank.
        """
        self._fork.adopt(self, self.checked(streams), room)
        return self._fork

    def describe(self, stream: int) -> dict[str, Any]:
        """Facts about one stream, ready for JSON: counts, running errors, and what its kind reports."""
        self.checked([stream])
        scored = int(self.errors.count[stream])
        return {
            "samples": int(self.history.count[stream]),
            "gaps": int(self.history.gaps[stream]),
            "scored": scored,
            "mae": float(self.errors.absolute_sum[stream]) / scored if scored else None,
            "rmse": math.sqrt(self.errors.square_sum[stream] / scored) if scored else None,
        } | self.model.facts(self, stream)

    def _batch(self, streams: ArrayLike, values: ArrayLike, inputs: ArrayLike | None) -> Batch:
        samples = arguments.values(values)
        count = len(samples)
        chosen = arguments.streams(streams, len(self), count)
        return Batch(chosen, samples, arguments.inputs(inputs, count, self.inputs), np.empty(count))

    def _feed(self, batch: Batch) -> None:
        fed, count = 0, len(batch.values)
        while (fed := self._until_waiting(batch, fed, count)) < count:
            self.model.attend(self, int(batch.streams[fed]))

    def _until_waiting(self, batch: Batch, start: int, stop: int) -> int:
        """Feed samples `start` to `stop`, or up to one whose stream waits. Return the first one not fed."""
        stride = _FIRST_STRIDE
        while True:
            end, began = min(start + stride, stop), time.perf_counter()
            start = self._kernel(*batch, start, end)
            if start < end or start == stop:
                return start
            stride = 2 * stride if time.perf_counter() - began < _STRIDE_SECONDS else (stride + 1) // 2

    @cached_property
    def _fork(self) -> "Bank":
        return Bank(self.model, 0, self.inputs)

    @cached_property
    def _kernel(self) -> "partial[int]":
        own = (self.plan, self.state, self.history, self.errors)
        example = Batch(counters(1), np.empty(1), np.empty((1, self.inputs)), np.empty(1))
        return partial(driver(type(self.model)).entry(*own, *example, 0, 0), *own)

    @cached_property
    def _single(self) -> tuple["partial[int]", Any, Floats]:
        cell, inputs = np.empty(2), np.empty((1, self.inputs))
        batch = Batch(self.checked([0]), cell[:1], inputs, cell[1:])
        return partial(self._kernel, *batch, 0, 1), cell.data, inputs
