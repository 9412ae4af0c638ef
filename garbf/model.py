"""The interface of every model, and what a kind must supply."""

from collections.abc import Mapping
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field, model_validator

from garbf import arguments, checkpoint, paths, registry
from garbf.arrays import Floats, Integers, counters
from garbf.bank import Bank
from garbf.compiled import inlined
from garbf.driver import Step, Waiting


@inlined
def _never(plan: Any, state: Any, stream: int) -> bool:
    return False


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return tuple(map(_plain, value)) if isinstance(value, list | tuple | range) else value


class Model(BaseModel):
    """A predictor's parameters, and one stream that it learns.

    A NaN or infinite sample is a gap: time moves on, and the last good value stands in for it.

    >>> import garbf
    >>> model = garbf.create("seasonal", season=3)
    >>> model.run([1.0, 2.0, 3.0, 1.0])
    array([1., 2., 1., 2.])
    >>> model.step(2.0)
    3.0
    >>> model.forecast(4)
    array([3., 1., 2., 3.])
    """

    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    horizon: int = Field(default=1, ge=1, le=100_000, description="How many samples ahead to forecast.")

    @model_validator(mode="before")
    @classmethod
    def _accept_arrays(cls, params: Any) -> Any:
        return {key: _plain(value) for key, value in params.items()} if isinstance(params, dict) else params

    @property
    def kind(self) -> str:
        return registry.name_of(type(self))

    @property
    def params(self) -> dict[str, Any]:
        """Every parameter, ready for JSON."""
        return self.model_dump(mode="json")

    def fresh(self, **changes: Any) -> Self:
        """A model with these parameters, but for `changes`, that has learnt nothing."""
        return type(self)(**{name: getattr(self, name) for name in type(self).model_fields} | changes)

    def __copy__(self) -> Self:
        return self.__deepcopy__()  # two models must not learn into one bank

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """What was learnt under other parameters is of no use."""
        return self.fresh(**update) if update else self.__deepcopy__()

    def step(self, value: float, inputs: ArrayLike | None = None) -> float:
        """Learn one sample, and return the forecast `horizon` samples ahead."""
        bank: Bank | None = self.__dict__.get("_bank")
        if bank is None:
            bank = self.own_bank(0 if inputs is None else np.size(inputs))
        return bank.step(value, inputs)

    def run(self, values: ArrayLike, inputs: ArrayLike | None = None) -> Floats:
        """`step` over an array, with a row of `inputs` for each value."""
        samples = arguments.values(values)
        width = 0 if inputs is None else int(np.prod(np.shape(inputs)[1:]))
        covariates = arguments.inputs(inputs, len(samples), width)
        return self.own_bank(width).advance(counters(len(samples)), samples, covariates)

    def forecast(self, steps: int) -> Floats:
        """The next `steps` values, whatever `horizon` is. Nothing is learnt."""
        path: Floats = self._bank_so_far().forecast([0], steps)[0]
        return path

    def interval(self, coverage: float = 0.9) -> tuple[float, float]:
        """Bounds around the latest forecast, meant to hold its target with probability `coverage`."""
        bank = self._bank_so_far()
        forecast, half = float(bank.latest([0])[0]), float(bank.half_widths([0], coverage)[0])
        return forecast - half, forecast + half

    def describe(self) -> dict[str, Any]:
        """Counts of samples and gaps, running errors, and what the kind reports of itself."""
        return self._bank_so_far().describe(0)

    def save(self, path: str | PathLike[str]) -> None:
        """Write a checkpoint, which `garbf.load` resumes from."""
        checkpoint.save(self._bank_so_far(), path)

    def own_bank(self, inputs: int) -> Bank:
        """The one-stream bank behind this model. The first call fixes its number of covariates."""
        if "_bank" not in self.__dict__:
            self.__dict__["_bank"] = Bank(self.fresh(), 1, inputs)
        bank: Bank = self.__dict__["_bank"]
        return bank

    def _bank_so_far(self) -> Bank:
        return self.__dict__.get("_bank") or Bank(self)

    # What a kind supplies. Only `kernel_step` is required.

    kernel_step: ClassVar[Step]
    kernel_waiting: ClassVar[Waiting] = _never
    bank_class: ClassVar[type[Bank] | None] = None

    @property
    def reach(self) -> int:
        """How many of the newest samples the step reads."""
        return 1

    @property
    def memory(self) -> int | None:
        """How many samples determine a forecast to the last bit, if the first of them is good and there
        are no covariates. None if there is no such number."""
        return None

    def plan(self, inputs: int) -> Any:
        """Constants and scratch arrays for the step, in (named) tuples. All streams share them."""
        return ()

    def blank(self, streams: int, inputs: int) -> Any:
        """Fresh state: arrays of zeros with a leading stream axis, in (named) tuples."""
        return ()

    def unpadded(self, inputs: int) -> Mapping[str, Integers]:
        """For each 2-D state array that is padded for speed, the columns that a checkpoint holds."""
        return {}

    def attend(self, bank: Bank, stream: int) -> None:
        """Do in Python what a stream is waiting for, so that it can take its next sample."""

    def paths(
        self, bank: Bank, streams: Integers, steps: int, coverage: float | None
    ) -> tuple[Floats, Floats]:
        """[stream, step]: the next values and, if `coverage` is given, their intervals' half-widths.

        The bank is at horizon 1, and must stay unchanged.
        """
        return paths.by_feedback(bank, streams, steps, coverage)

    def facts(self, bank: Bank, stream: int) -> dict[str, Any]:
        """What the kind adds to `describe`, ready for JSON."""
        return {}

    @property
    def has_facts(self) -> bool:
        return type(self).facts is not Model.facts
