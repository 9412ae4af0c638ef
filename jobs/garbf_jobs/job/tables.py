"""The `[[models]]`, `[evaluate]`, `[halving]` and `[limits]` tables of a job file."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import product
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Params = dict[str, Any]
Choices = Annotated[list[Any], Field(min_length=1)]
Grid = dict[str, Choices]
Horizon = Annotated[int, Field(ge=1, le=100_000)]
Position = Annotated[int, Field(ge=0, le=10**15)]
Seconds = Annotated[float, Field(gt=0, le=1e8)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False)


class Range(Table):
    """Numbers from `low` to `high`, both included. They are whole if both bounds are written so."""

    low: int | float
    high: int | float
    log: bool = False
    """Sample evenly in the logarithm."""

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.low >= self.high:
            raise ValueError("`low` must be less than `high`")
        if self.log and self.low <= 0:
            raise ValueError("a log range needs `low` above 0")
        return self


class Search(Table):
    """Parameters drawn from ranges and lists."""

    space: Annotated[dict[str, Range | Choices], Field(min_length=1)]
    """For each parameter, a range or a list of choices."""
    trials: int = Field(ge=1)
    """How many settings to draw."""
    method: Literal["sobol", "random", "tpe"] = "sobol"
    """`sobol` covers the space evenly, `random` draws independently, `tpe` learns from earlier rounds."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    round: int = Field(default=8, ge=1)
    """How many settings TPE proposes before it sees their scores."""


class ModelSpec(Table):
    """One kind of model and the settings to try. Any other key is a fixed parameter."""

    model_config = ConfigDict(extra="allow")

    kind: str
    """A built-in kind, or `module:Class` for your own."""
    grid: Grid | Annotated[list[Grid], Field(min_length=1)] = {}
    """Lists of values, tried in every combination; or several such grids."""
    paired: Grid = {}
    """Lists of one length, whose values go together by position."""
    search: Search | None = None
    select_lags: Params | None = None
    """Choose `lags` for each series on its warm-up, with these options of `garbf.select_lags`."""

    @property
    def grids(self) -> list[Grid]:
        return self.grid if isinstance(self.grid, list) else [self.grid]

    @property
    def adaptive(self) -> bool:
        """Whether its settings depend on the scores of earlier ones."""
        return self.search is not None and self.search.method == "tpe"

    @property
    def size(self) -> int:
        """The number of settings, before any that repeat are dropped."""
        combinations = sum(math.prod(map(len, grid.values())) for grid in self.grids)
        pairs = max(map(len, self.paired.values()), default=1)
        return combinations * pairs * (self.search.trials if self.search else 1)

    def combinations(self) -> Iterator[Params]:
        """The fixed parameters, with every combination of grid and paired values."""
        fixed = self.model_extra or {}
        pairs = [dict(zip(self.paired, row, strict=True)) for row in zip(*self.paired.values(), strict=True)]
        for grid in self.grids:
            for values in product(*grid.values()):
                for pair in pairs or [{}]:
                    yield fixed | dict(zip(grid, values, strict=True)) | pair

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len({len(values) for values in self.paired.values()}) > 1:
            raise ValueError("the lists under `paired` must have one length")
        for grid in self.grids:
            names = Counter([*(self.model_extra or ()), *grid, *self.paired])
            names.update(list(self.search.space) if self.search else [])
            names.update(["lags"] if self.select_lags is not None else [])
            if "horizon" in names:
                raise ValueError("set `horizon` under [evaluate], where it applies to every model")
            if repeated := [name for name, count in names.items() if count > 1]:
                raise ValueError(f"`{repeated[0]}` is set in more than one place; keep one")
        return self


class EvaluateSpec(Table):
    """What is scored, and what is kept."""

    horizon: Horizon | Annotated[list[Horizon], Field(min_length=1)] = 1
    """How many samples ahead to forecast, or a list of such."""
    warmup: Position = 0
    """Targets before this index are not scored."""
    end: Position | None = None
    """Samples from this index on are left out."""
    metric: Literal["mase", "rmse", "nrmse", "mae", "smape", "snr_db", "segsnr_db"] = "mase"
    """The metric that ranks trials."""
    season: int = Field(default=1, ge=1, le=1_000_000)
    """The period, in samples, of MASE's scale and of the `seasonal` baseline."""
    holdout: float = Field(default=0.25, ge=0, lt=1)
    """The last share of each series' targets, which takes no part in choosing the winner."""
    baselines: list[str] | None = None
    """The kinds to measure skill against. By default `last`, and `seasonal` if `season` is set."""
    coverage: float | None = Field(default=None, gt=0, lt=1)
    """Score prediction intervals that should hold this share of the values."""
    window: Annotated[int, Field(ge=1, le=10**15)] | None = None
    """Keep scores for each run of this many targets, in `windows.parquet`."""
    forecasts: bool = False
    """Keep every forecast, in `forecasts.parquet`."""
    facts_every: Annotated[int, Field(ge=1, le=10**15)] | None = None
    """Samples between the entries of `facts.parquet`. By default a series gets up to 100 entries."""

    @property
    def horizons(self) -> list[int]:
        return sorted(set(self.horizon)) if isinstance(self.horizon, list) else [self.horizon]

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.end is not None and self.end <= max(self.warmup, *self.horizons):
            raise ValueError("`end` must be above `warmup` and `horizon`, or nothing is scored")
        return self


class HalvingSpec(Table):
    """Successive halving: all trials start, and only the best go on."""

    factor: int = Field(default=3, ge=2, le=1000)
    """Each round keeps one trial in this many, and takes those this many times as far."""
    rounds: int = Field(default=3, ge=1, le=20)
    """How many times trials are stopped."""


class LimitsSpec(Table):
    """Limits on time. They are the only settings that make results depend on timing."""

    trial_seconds: Seconds | None = None
    """The workers' time that one trial may take, over all its series."""
    job_seconds: Seconds | None = None
    """Stop after this long and report what has finished. The same command goes on from there."""
