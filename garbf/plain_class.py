"""A user's ordinary Python class, run like a built-in kind.

The class needs only `step(value) -> forecast`. Gaps, intervals and running errors are handled for it.
"""

import copy
import inspect
import math
from dataclasses import dataclass
from itertools import repeat
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import model_validator

from garbf import arguments
from garbf.arrays import Arrays, Floats, Integers
from garbf.bank import Bank, Batch
from garbf.compiled import inlined
from garbf.errors import InputError
from garbf.history import LARGEST, Recent
from garbf.model import Model
from garbf.registry import resolve

_BLOCK = 1024


class _Answers(NamedTuple):
    """Forecasts made in Python, queued for the compiled loop that scores them."""

    forecasts: Floats
    taken: Integers


@inlined
def _echo(plan: _Answers, state: Any, stream: int, recent: Recent) -> float:
    plan.taken[0] += 1
    return float(plan.forecasts[plan.taken[0] - 1])


@dataclass(slots=True)
class _Stream:
    """The user's object, and the last good sample and covariates, which stand in for gaps."""

    predictor: Any
    value: float
    inputs: Floats

    def step(self, value: float, inputs: Floats) -> float:
        if abs(value) <= LARGEST:
            self.value = value
        if not len(self.inputs):
            return float(self.predictor.step(self.value))
        np.copyto(self.inputs, inputs, where=np.abs(inputs) <= LARGEST)
        return float(self.predictor.step(self.value, inputs=self.inputs.copy()))


class _ObjectBank(Bank):
    """One instance of the user's class for each stream, made on its first good sample."""

    model: "PlainClass"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._objects: NDArray[np.object_] = np.full(len(self), None)

    def resize(self, streams: int) -> None:
        super().resize(streams)
        self._objects = np.append(
            self._objects[:streams], np.full(max(streams - len(self._objects), 0), None)
        )

    def reset(self, streams: ArrayLike) -> None:
        super().reset(streams)
        self._objects[self.checked(streams)] = None

    def export(self, streams: ArrayLike) -> Arrays:
        return super().export(streams) | {"objects": copy.deepcopy(self._objects[self.checked(streams)])}

    def restore(self, streams: ArrayLike, arrays: Arrays) -> None:
        super().restore(streams, arrays)
        self._objects[self.checked(streams)] = copy.deepcopy(arrays["objects"])

    def step(self, value: float, inputs: ArrayLike | None = None) -> float:
        return float(self.advance([0], [value], None if inputs is None else np.atleast_2d(inputs))[0])

    def forecast(self, streams: ArrayLike, steps: int) -> Floats:
        if not hasattr(resolve(self.model.path), "forecast"):
            raise InputError(f"{self.model.path} has no method `forecast(steps)`")
        objects, unknown = self._objects[self.checked(streams)], np.full(arguments.steps(steps), math.nan)
        paths = [unknown if own is None else own.predictor.forecast(steps) for own in objects]
        return np.array(paths, np.float64).reshape(len(objects), steps)

    def forecast_intervals(
        self, streams: ArrayLike, steps: int, coverage: float = 0.9
    ) -> tuple[Floats, Floats, Floats]:
        """With no way to probe the class, intervals widen as a random walk's do."""
        path = self.forecast(streams, steps)
        half = np.outer(
            self.half_widths(streams, coverage), np.sqrt(np.arange(1, steps + 1) / self.model.horizon)
        )
        return path, path - half, path + half

    def _feed(self, batch: Batch) -> None:
        for start in range(0, len(batch.values), _BLOCK):
            stop = min(start + _BLOCK, len(batch.values))
            forecasts = self._ask(
                batch.streams[start:stop], batch.values[start:stop], batch.inputs[start:stop]
            )
            self.plan.forecasts[: len(forecasts)], self.plan.taken[0] = forecasts, 0
            self._kernel(*batch, start, stop)

    def _ask(self, streams: Integers, values: Floats, inputs: Floats) -> list[float]:
        rows = inputs if self.inputs else repeat(inputs[0])
        forecasts = []
        for stream, value, row in zip(streams.tolist(), values.tolist(), rows, strict=False):
            own = self._objects[stream]
            if own is None and abs(value) <= LARGEST:
                own = self._objects[stream] = _Stream(self.model.instance(), value, np.zeros(self.inputs))
            if own is not None:
                forecasts.append(own.step(value, row))
        return forecasts


class PlainClass(Model):
    path: str
    arguments: dict[str, Any]

    kernel_step = _echo
    bank_class = _ObjectBank

    @model_validator(mode="after")
    def _takes_its_arguments(self) -> Self:
        try:
            inspect.signature(resolve(self.path)).bind(**self._keywords())
        except TypeError as error:
            raise ValueError(str(error)) from None
        return self

    @property
    def kind(self) -> str:
        return self.path

    @property
    def params(self) -> dict[str, Any]:
        return {"horizon": self.horizon} | self.arguments

    def plan(self, inputs: int) -> _Answers:
        return _Answers(np.empty(_BLOCK), np.zeros(1, np.int64))

    def instance(self) -> Any:
        return resolve(self.path)(**copy.deepcopy(self._keywords()))

    def _keywords(self) -> dict[str, Any]:
        return (
            self.params if "horizon" in inspect.signature(resolve(self.path)).parameters else self.arguments
        )
