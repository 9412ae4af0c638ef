"""A user's ordinary Python class, run like a built-in kind.

The class needs only `step(value) -> forecast`. Gaps, intervals and running errors are handled for it.
"""

import copy
import inspect
import math
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import model_validator

from garbf.arrays import Arrays, Floats, Integers
from garbf.bank import _NO_BANDS, Bank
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
        objects = self._objects[self.checked(streams)]
        paths = [np.full(steps, math.nan) if own is None else own.forecast(steps) for own in objects]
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

    def _feed(
        self,
        streams: Integers,
        values: Floats,
        inputs: Floats,
        bands: Floats = _NO_BANDS,
        coverage: float = 0.0,
        real: bool = True,
    ) -> Floats:
        out = np.empty(len(values))
        for start in range(0, len(values), _BLOCK):
            stop = min(start + _BLOCK, len(values))
            forecasts = self._ask(streams[start:stop], values[start:stop], inputs[start:stop])
            self.plan.forecasts[: len(forecasts)], self.plan.taken[0] = forecasts, 0
            self._kernel(streams, values, inputs, out, bands, coverage, real, start, stop)
        return out

    def _ask(self, streams: Integers, values: Floats, inputs: Floats) -> list[float]:
        stand_ins: dict[int, float] = {}
        forecasts = []
        for at, (stream, value) in enumerate(zip(streams.tolist(), values.tolist(), strict=True)):
            own = self._objects[stream]
            if abs(value) <= LARGEST:
                stand_ins[stream] = value
                if own is None:
                    own = self._objects[stream] = self.model.instance()
            elif own is None:
                continue
            else:
                value = stand_ins.get(
                    stream, float(self.history.samples[stream, 0, self.history.head[stream]])
                )
            forecasts.append(float(own.step(value, inputs=inputs[at]) if self.inputs else own.step(value)))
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
