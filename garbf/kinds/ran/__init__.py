"""Self-sizing networks of Gaussian units: Platt's, and the pruned one of Salmerón et al."""

from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from garbf.arrays import Integers, counters, zeros
from garbf.bank import Bank
from garbf.embedding import Embedding, Lags, embedding, listed, reach_of
from garbf.kinds.ran.bank import PruningBank
from garbf.kinds.ran.network import SEEN, UNITS, Network, blank_network
from garbf.kinds.ran.pruning import (
    PruningPlan,
    PruningState,
    Schedule,
    blank_rounds,
    is_waiting,
    pruning_step,
)
from garbf.kinds.ran.scale import blank_scale
from garbf.kinds.ran.step import Plan, Rule, State, step
from garbf.kinds.ran.training import Work
from garbf.kinds.ran.trust import blank_trust
from garbf.lags import ENERGY, MAX_WINDOW
from garbf.model import Model

MaxUnits = Annotated[int, Field(ge=1, le=4096, description="The cap on units.")]
Training = Annotated[Literal["gradient", "kalman"], Field(description="How an error is learnt.")]
Tolerance = Annotated[float, Field(ge=0, description="ε: only a larger error adds a unit.")]
Distance = Annotated[float, Field(gt=0, description="δ: how far from all centres a new unit must be.")]
Decay = Annotated[float, Field(gt=0, description="The samples in which δ falls by a factor of e.")]
Overlap = Annotated[float, Field(gt=0, description="κ: a new unit's width over its distance from the rest.")]
Energy = Annotated[float, Field(gt=0, le=1, description="The share of squared singular values to keep.")]


class _Allocating(Model):
    """What both kinds share. The defaults are Platt's settings for Mackey-Glass."""

    input_lags: Lags = 2
    max_units: MaxUnits = 200
    training: Training = "gradient"
    scaling: Literal["running", "none"] = Field(
        default="running", description="Thresholds are shares of the signal's range, or in its own units."
    )
    tolerance: Tolerance = 0.02
    max_distance: Distance = 0.7
    min_distance: Distance = 0.07
    decay: Decay = 2171.0
    overlap: Overlap = 0.87
    rate: float = Field(default=0.05, gt=0, le=1, description="α: the size of a gradient step.")

    spacing_power: ClassVar[float] = 0.0
    """With n > 4 inputs, δ is multiplied by n/4 to this power."""

    @model_validator(mode="after")
    def _distance_falls(self) -> Self:
        if self.min_distance > self.max_distance:
            raise ValueError(f"min_distance must not exceed max_distance, which is {self.max_distance}")
        return self

    def _embedding(self, lags: Lags, inputs: int) -> Embedding:
        return embedding(lags, self.input_lags, inputs, "zero", self.horizon)

    def _plan(self, lags: Lags, inputs: int, first_seen: Integers) -> Plan:
        """`first_seen` says which of `lags` the units start with. They always see the covariates."""
        states, scaled = self._embedding(lags, inputs), self.scaling == "running"
        weights = blank_network(0, states.size, self.max_units, False, False).weights.shape[1]
        work = Work(zeros(states.size), zeros(states.size), zeros(weights), zeros(weights), zeros(weights))
        return Plan(
            states,
            Rule(*(float(getattr(self, name)) for name in Rule._fields)),
            scaled,
            int(states.lags.argmin()) if scaled and 0 in states.lags else -1,
            np.concatenate([first_seen, np.arange(len(states.lags), states.size)]),
            np.maximum(np.arange(states.size + 1) / 4, 1) ** (self.spacing_power if scaled else 0),
            work,
        )

    def _blank(self, streams: int, size: int, refits: bool) -> State:
        return State(
            blank_network(streams, size, self.max_units, self.training == "kalman", refits),
            blank_scale(streams),
            blank_trust(streams, self.horizon),
            learnt=counters(streams),
            noise=zeros(streams),
            frame=zeros(streams, 2),
            gaps=counters(streams, 2),
        )


def _facts(plan: Plan, networks: Network, stream: int) -> dict[str, Any]:
    lags = plan.embedding.lags
    seen = networks.seen[stream, : networks.sizes[stream, SEEN]]
    seen = seen if len(seen) else plan.first_seen
    return {"units": int(networks.sizes[stream, UNITS]), "lags": lags[seen[seen < len(lags)]].tolist()}


class Ran(_Allocating):
    """Platt's resource-allocating network: it adds a unit wherever it errs far from every centre."""

    lags: Lags = 4

    kernel_step = step

    @property
    def reach(self) -> int:
        return reach_of(self.lags, self.input_lags, self.horizon)

    def plan(self, inputs: int) -> Plan:
        return self._plan(self.lags, inputs, np.arange(len(listed(self.lags))))

    def blank(self, streams: int, inputs: int) -> State:
        return self._blank(streams, self._embedding(self.lags, inputs).size, refits=False)

    def facts(self, bank: Bank, stream: int) -> dict[str, Any]:
        return _facts(bank.plan, bank.state.network, stream)


class RanQr(_Allocating):
    """The same network, whose units and lags are chosen by SVD and pivoted QR as it runs."""

    lags: Lags | None = Field(default=None, description="Fixed lags; by default they are chosen online.")
    max_units: MaxUnits = 100
    training: Training = "kalman"
    tolerance: Tolerance = 0.015
    max_distance: Distance = 0.35
    min_distance: Distance = 0.165
    decay: Decay = 50.0
    overlap: Overlap = 0.5

    every: int = Field(default=200, ge=1, le=10**9, description="The samples between decompositions.")
    delay: int | None = Field(
        default=None, ge=1, description="Samples until an answer applies; `every` at most."
    )
    rows: int = Field(default=400, ge=2, le=20_000, description="Recent states in the activation matrix.")
    energy: Energy = 0.9999
    window: int = Field(default=19, ge=1, le=MAX_WINDOW, description="W: lags are chosen from 0 to W − 1.")
    max_lags: int = Field(default=6, ge=1, le=MAX_WINDOW, description="The most lags to choose.")
    lag_energy: Energy = ENERGY

    spacing_power = 0.75
    kernel_step = pruning_step
    kernel_waiting = is_waiting
    bank_class = PruningBank

    @model_validator(mode="after")
    def _one_round_at_a_time(self) -> Self:
        if self.delay and self.delay > self.every:
            raise ValueError(f"delay must not exceed every, which is {self.every}")
        return self

    @property
    def reach(self) -> int:
        states = self.rows + reach_of(self.lags or self.window, self.input_lags, self.horizon)
        return states if self.lags else max(states, 3 * self.window)

    def plan(self, inputs: int) -> PruningPlan:
        # Until the first vote, lags are as far apart as the horizon, if the window allows.
        apart = max(1, min(self.horizon, (self.window - 1) // max(self.max_lags - 1, 1)))
        opening = np.arange(0, self.window, apart)[: self.max_lags]
        first_seen = np.arange(len(listed(self.lags))) if self.lags else opening
        schedule = Schedule(self.every, self.delay or self.every, self.rows)
        return PruningPlan(self._plan(self.lags or self.window, inputs, first_seen), schedule)

    def blank(self, streams: int, inputs: int) -> PruningState:
        size = self._embedding(self.lags or self.window, inputs).size
        return PruningState(
            self._blank(streams, size, refits=True), blank_rounds(streams, size, self.max_units)
        )

    def attend(self, bank: Bank, stream: int) -> None:
        assert isinstance(bank, PruningBank)
        bank.attend(stream)

    def facts(self, bank: Bank, stream: int) -> dict[str, Any]:
        return _facts(bank.plan.ran, bank.state.ran.network, stream)
