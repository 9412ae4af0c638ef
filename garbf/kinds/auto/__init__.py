"""`auto`: an online blend of predictors that needs no tuning."""

from typing import Any

import numpy as np
from pydantic import Field

from garbf.arrays import Floats, Integers, counters, zeros
from garbf.bank import Bank
from garbf.kinds.auto import blend, local, members, outlook
from garbf.kinds.auto.envelope import ENVELOPE_SIZE
from garbf.kinds.auto.patterns import DRIVER_LAGS, DRIVERS, blank_survey
from garbf.kinds.auto.regression import regression, size_of
from garbf.kinds.auto.ridge import blank_ridge_fit
from garbf.kinds.auto.step import Plan, State, step
from garbf.model import Model


class Auto(Model):
    """An online blend of linear, seasonal and Gaussian predictors that needs no tuning.

    >>> model = Auto()
    >>> _ = model.run([3.0, 1.0, 4.0, 1.0, 5.0] * 40)
    >>> model.forecast(6).round(2)
    array([3., 1., 4., 1., 5., 3.])
    >>> model.describe()["season"]
    5
    """

    budget: int = Field(
        default=32,
        ge=0,
        le=256,
        description="Scales the Gaussian members and the history; 0 for no such members.",
    )

    kernel_step = step

    @property
    def _held(self) -> int:
        return 128 * max(self.budget, 8)

    @property
    def reach(self) -> int:
        return self._held + self.horizon + DRIVER_LAGS

    def plan(self, inputs: int) -> Plan:
        designs = members.networks(self.budget)
        return Plan(
            self.horizon,
            tuple(regression(terms, inputs, self.horizon) for terms in members.regressions(inputs)),
            tuple(map(local.network, designs)),
            local.workspace(designs),
            blank_survey(self._held),
            blend.blend(len(members.NAMES), self.horizon),
        )

    def blank(self, streams: int, inputs: int) -> State:
        return State(
            zeros(streams, ENVELOPE_SIZE),
            zeros(streams),
            tuple(blank_ridge_fit(streams, size_of(terms, inputs)) for terms in members.regressions(inputs)),
            counters(streams, 2),
            counters(streams, DRIVERS, 2),
            counters(streams),
            blend.blank_record(streams, len(members.NAMES), self.horizon),
        )

    def paths(
        self, bank: Bank, streams: Integers, steps: int, coverage: float | None
    ) -> tuple[Floats, Floats]:
        return outlook.paths(bank, streams, steps, coverage)

    def facts(self, bank: Bank, stream: int) -> dict[str, Any]:
        weights = bank.state.record.weights[stream]
        shares = weights if weights.any() else np.arange(len(weights)) == members.LAST
        drivers = bank.state.drivers[stream].tolist()
        return {
            "weights": dict(zip(members.NAMES, map(float, shares), strict=True)),
            "season": int(bank.state.seasons[stream, 0]) or None,
            "drivers": [{"input": channel - 1, "lag": lag} for channel, lag in drivers if channel],
        }
