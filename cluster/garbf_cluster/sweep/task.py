"""What the driver and the workers send each other."""

import math
import secrets
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

import garbf
from garbf.arrays import Floats, Integers
from garbf.model import Model
from garbf_cluster.pool import Address
from garbf_cluster.user_code import UserCode


@dataclass(frozen=True)
class Scoring:
    """What is scored and kept. All of it is part of a result's identity."""

    warmup: int = 0
    season: int = 1
    holdout: float = 0.0
    coverage: float | None = None
    window: int | None = None
    forecasts: bool = False
    facts_every: int | None = None

    def first_target(self, horizon: int) -> int:
        return max(self.warmup, horizon)

    def reach(self, lengths: Integers, horizon: int, share: float = 1.0) -> Integers:
        """Where `share` of the targets that choose the winner have been seen. At 1, the holdout starts."""
        first = self.first_target(horizon)
        return first + np.ceil((lengths - first) * (1 - self.holdout) * share).astype(np.int64)


class Setup(NamedTuple):
    """What a worker is told once."""

    scoring: Scoring
    code: UserCode
    inputs: int
    """How many covariates the data has."""
    examples: list[tuple[str, dict[str, Any]]]
    """Each kind with one of its settings, to compile."""
    pool: Address | None = None
    """None to decompose inline."""


def new_attempt() -> int:
    return secrets.randbits(62)


@dataclass(slots=True)
class Task:
    """One model over a few series. The arrays have an entry for each, and positions count from its start."""

    setting: int
    """Names the model in the results."""
    trial: int
    limited: bool
    """Whether the time limit of a trial applies."""
    kind: str
    params: dict[str, Any]
    horizon: int
    select_lags: dict[str, Any] | None
    series: Integers
    offsets: Integers
    """Where each series starts in the flat data."""
    lengths: Integers
    goal: Integers
    """Where scores are due: at `lengths`, unless halving stops earlier."""
    sketch: bool
    """Whether to keep what the report draws."""

    start: Integers
    stop: Integers
    """This piece runs from `start` to `stop`."""
    carry: bytes | None = None
    """The state at `start`."""
    part: bool = False
    lead_in: int = 0
    """A `part` of a split series starts afresh this much early, and returns bare forecasts."""
    keep: bool = True
    """Whether to return the state at the goal, for a later round."""
    seconds: float = math.inf
    """The time allowed."""
    attempt: int = field(default_factory=new_attempt)
    """Plus a series' place in the task, this ties together the rows of one run of it, in every table."""
    deaths: int = 0
    """Of the workers that held this task."""
    samples: int = field(init=False)
    reach: tuple[int, int] = field(init=False)
    """The part of the flat data that this piece reads."""

    def __post_init__(self) -> None:
        self.samples = sum((self.stop - self.start).tolist())
        first = self.offsets.item(0) + self.start.item(0) - self.lead_in
        self.reach = first, self.offsets.item(-1) + self.stop.item(-1)

    def model(self, **chosen: Any) -> Model:
        return garbf.create(self.kind, horizon=self.horizon, **self.params, **chosen)

    def alone(self, place: int) -> Self:
        """A fresh task for one of the series."""
        one = slice(place, place + 1)
        return replace(
            self,
            series=self.series[one],
            offsets=self.offsets[one],
            lengths=self.lengths[one],
            goal=self.goal[one],
            start=np.zeros(1, np.int64),
            stop=self.goal[one],
            carry=None,
            attempt=new_attempt(),
        )


class Outcome(NamedTuple):
    """What became of one task, besides its rows."""

    seconds: float
    """By the clock, which is what batches are sized and trials limited by."""
    carry: bytes | None = None
    forecasts: Floats | None = None
    cpu_seconds: float = 0.0
    """With the `forecasts` of a part: their cost, which a busy machine does not inflate."""
    error: str | None = None
    late: bool = False


class Harvest(NamedTuple):
    outcomes: list[Outcome]
    """For the batch's first tasks. A worker hands back the rest when its turn is over."""
    tables: dict[str, pa.RecordBatch]
    decompositions: tuple[int, ...] = ()
    """By MPI rank."""
    waited: float = 0.0
    """Seconds spent waiting for the pool."""


Returned = tuple[list[Task], Harvest | None]
"""A batch and what came of it, which is nothing if its worker died."""
