"""The newest result of every trial, horizon and series."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from garbf.arrays import Integers
from garbf.metrics import METRICS
from garbf_jobs.sweep.plan import Plan
from garbf_jobs.sweep.trials import Trial

STOPPED = "stopped: by halving"
_BLOWN_UP = 1e6  # an error this many times both the series' spread and the naive forecast's error


class Board:
    """Each column is [trial's slot, horizon, series]. A setting is a place on the first two axes."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.metric = plan, plan.job.evaluate.metric
        self.shape = (plan.capacity, len(plan.horizons), len(plan.data))
        spans = {f"{span}_{name}" for span in ("selection", "holdout") for name in (self.metric, "mae")}
        scores = [*METRICS, *sorted(spans), "seconds", *(["coverage"] if plan.scoring.coverage else [])]
        counts = ("attempt", "steps", "n_scored", "n_gaps")
        self._columns: dict[str, NDArray[Any]] = (
            {name: np.full(self.shape, np.nan) for name in scores}
            | {name: np.zeros(self.shape, np.int64) for name in counts}
            | {name: np.zeros(self.shape, bool) for name in ("sketched", "n_diverged")}
        )
        self.causes: dict[str, int] = {"": 0}
        self.cause = np.zeros(self.shape, np.int32)
        """Why a pair failed, as a value of `causes`."""
        self.firsts = np.array([[plan.scoring.first_target(horizon)] for horizon in plan.horizons])
        self.scorable = plan.lengths > self.firsts
        """[horizon, series]"""

    def __getitem__(self, column: str) -> NDArray[Any]:
        return self._columns[column]

    def record(self, settings: Integers, series: Integers, scores: pa.RecordBatch) -> None:
        places = settings * self.shape[2] + series
        for name, column in self._columns.items():
            column.reshape(-1)[places] = scores[name].to_numpy(zero_copy_only=False)

    def fail(self, setting: int, series: Integers, cause: str) -> None:
        places = setting * self.shape[2] + series
        self.cause.reshape(-1)[places] = self.causes.setdefault(cause, len(self.causes))
        for column in self._columns.values():
            column.reshape(-1)[places] = np.nan if column.dtype.kind == "f" else 0

    def diverged(self, slots: Integers) -> NDArray[np.bool_]:
        blown_up = np.minimum(self["nrmse"][slots], self["mase"][slots]) > _BLOWN_UP
        found: NDArray[np.bool_] = self["n_diverged"][slots] | blown_up
        return found

    def failed(self, slots: Integers) -> NDArray[np.bool_]:
        failures: NDArray[np.bool_] = (self.cause[slots] > 0) | self.diverged(slots)
        return failures

    def unfinished(self, slots: Integers) -> NDArray[np.bool_]:
        short: NDArray[np.bool_] = self.scorable & (self["steps"][slots] < self.plan.lengths)
        return short

    def statuses(self, trials: list[Trial]) -> tuple[NDArray[np.int32], list[str]]:
        """The status of each pair, as places in a list of texts, of which the first is "ok"."""
        slots, texts = slots_of(trials), ["ok", *list(self.causes)[1:]]
        codes = np.zeros((len(slots), *self.shape[1:]), np.int32)

        def mark(where: Any, text: str) -> None:
            codes[where] = len(texts)
            texts.append(text)

        unfinished = self.unfinished(slots)
        stopped = np.array([trial.stopped for trial in trials], bool)[:, None, None]
        mark(self["n_scored"][slots] == 0, "unscored: every target is a gap")
        mark(unfinished, "unfinished: the job's time ran out")
        mark(unfinished & stopped, STOPPED)
        mark(self.diverged(slots), "diverged: forecasts were not finite, or a million times too large")
        np.copyto(codes, self.cause[slots], where=self.cause[slots] > 0)
        for horizon, first in enumerate(self.firsts.ravel().tolist()):
            short = np.flatnonzero(~self.scorable[horizon])
            lengths, which = np.unique(self.plan.lengths[short], return_inverse=True)
            codes[:, horizon, short] = len(texts) + which
            texts += [f"too short: needs {first + 1} samples, found {length}" for length in lengths]
        return codes, texts


def slots_of(trials: list[Trial]) -> Integers:
    return np.array([trial.slot for trial in trials], np.int64)


class Index:
    """Finds the places of 64-bit keys."""

    def __init__(self, keys: Integers) -> None:
        self._order = np.argsort(keys)
        self._sorted = keys[self._order]

    def find(self, keys: Any) -> Integers:
        """The place of each key, or -1."""
        wanted = np.asarray(keys)
        if not len(self._sorted):
            return np.full(len(wanted), -1)
        at = np.minimum(np.searchsorted(self._sorted, wanted), len(self._sorted) - 1)
        return np.where(self._sorted[at] == wanted, self._order[at], -1)
