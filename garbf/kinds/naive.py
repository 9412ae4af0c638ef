"""Baselines that learn nothing."""

from typing import Any

from pydantic import Field

from garbf.compiled import inlined
from garbf.history import Recent
from garbf.model import Model


@inlined
def _repeat(lag: int, state: Any, stream: int, recent: Recent) -> float:
    return float(recent.values[lag if recent.age >= lag else 0])


class Last(Model):
    """Forecasts the newest value."""

    kernel_step = _repeat

    @property
    def memory(self) -> int:
        return self.reach

    def plan(self, inputs: int) -> int:
        return 0


class Seasonal(Last):
    """Forecasts the newest value that is a whole number of seasons before the target."""

    season: int = Field(default=24, ge=1, le=1_000_000, description="The length of a season, in samples.")

    @property
    def reach(self) -> int:
        return self.season

    def plan(self, inputs: int) -> int:
        return -self.horizon % self.season
