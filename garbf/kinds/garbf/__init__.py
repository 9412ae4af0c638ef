"""The dynamic regularised Gaussian RBF predictor of Yee and Haykin."""

import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from garbf.arrays import Integers
from garbf.cholesky import blank_system
from garbf.embedding import Lags, Level, embedding, listed, reach_of
from garbf.kinds.garbf import centres as window
from garbf.kinds.garbf import factor, full, partial
from garbf.kinds.garbf.step import Plan, State
from garbf.kinds.garbf.step import step as garbf_step
from garbf.model import Model

Width = Annotated[float, Field(ge=1e-150, le=1e150)]


class Garbf(Model):
    """A Gaussian network whose centres are the newest states, refitted with a ridge at every sample.

    >>> import numpy as np
    >>> model = Garbf(centres=50, lags=8)
    >>> wave = np.sin(0.3 * np.arange(501))
    >>> bool(abs(model.run(wave[:-1])[-1] - wave[-1]) < 0.01)
    True
    """

    centres: int = Field(default=100, ge=2, le=4096, description="How many of the newest states are centres.")
    lags: Lags = 50
    input_lags: Lags = 3
    ridge: float = Field(default=0.01, ge=1e-10, le=1e10, description="λ, added to the diagonal of G.")
    update: Literal["partial", "full"] = Field(
        default="partial", description="Change one row of G at each step, O(N²), or all of it, O(N³)."
    )
    width: Literal["trace"] | Width | tuple[Width, ...] = Field(
        default="trace",
        description="The root of the trace of the states' covariance, a number, or one per lag.",
    )
    level: Level = "newest"

    kernel_step = garbf_step

    @model_validator(mode="after")
    def _has_a_width_per_lag(self) -> Self:
        if isinstance(self.width, tuple) and len(self.width) != (lags := len(listed(self.lags))):
            raise ValueError(f"give one width for each of the {lags} lags, not {len(self.width)}")
        return self

    @property
    def reach(self) -> int:
        patience = 3 * self.centres + 256  # gaps that a centre outlasts
        return reach_of(self.lags, self.input_lags, self.horizon) + self.centres + patience

    @property
    def memory(self) -> int | None:
        return self.reach if self.update == "full" else None

    def plan(self, inputs: int) -> Plan:
        states = embedding(self.lags, self.input_lags, inputs, self.level, self.horizon)
        own = np.ones(len(states.lags)) / (1.0 if self.width == "trace" else np.array(self.width))
        others = states.size - len(own)
        # Together, the covariates count as much as the target's lags.
        weights = np.append(own, np.full(others, math.hypot(*own) / math.sqrt(max(others, 1))))
        sliding, refitted = self._sizes()
        metric = window.metric(states, weights, self.centres)
        fixed, refit = self.width != "trace", self.update == "full"
        return Plan(
            metric, self.centres, self.ridge, fixed, refit, factor.workspace(sliding), blank_system(refitted)
        )

    def blank(self, streams: int, inputs: int) -> State:
        sliding, refitted = self._sizes()
        return State(
            window.blank_window(streams, self.centres),
            partial.blank(streams, sliding),
            full.blank(streams, refitted),
        )

    def unpadded(self, inputs: int) -> dict[str, Integers]:
        sliding, refitted = self._sizes()
        per_centre = ("window.born", "window.spread", "window.staged")
        with_staged = ("partial.scales", "partial.norms", "partial.factor.precision", "partial.factor.solved")
        return {
            **dict.fromkeys(per_centre, np.arange(self.centres)),
            **dict.fromkeys(with_staged, np.arange(sliding + bool(sliding))),
            "partial.factor.lower": factor.below_diagonal(sliding),
            "full.distances": full.in_rows(refitted),
            "full.targets": np.arange(refitted),
        }

    def _sizes(self) -> tuple[int, int]:
        """The centres of the partial update and of the full one."""
        return (0, self.centres) if self.update == "full" else (self.centres, 0)
