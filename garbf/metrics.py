"""Scores of forecasts against the values that followed, in constant memory."""

import copy
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from garbf import arguments
from garbf.arrays import Arrays, Floats, Integers, counters
from garbf.compiled import Kernel, inlined
from garbf.errors import InputError
from garbf.history import is_good

SEGMENT = 250  # samples in a window of the segmental SNR
HIGHER_IS_BETTER = frozenset({"snr_db", "segsnr_db"})
METRICS = ("rmse", "nrmse", "mae", "mase", "smape", "snr_db", "segsnr_db")


class _Sums(NamedTuple):
    """Each is [stream, span], and adds up over spans."""

    scored: Floats
    gaps: Floats
    diverged: Floats
    square_error: Floats
    absolute_error: Floats
    relative_error: Floats
    power: Floats
    deviation: Floats
    """From the stream's first scored value, so that an offset costs the variance no digits."""
    square_deviation: Floats
    naive_count: Floats
    naive_error: Floats
    segments: Floats
    segment_db: Floats
    covered: Floats
    bounded: Floats


class _Progress(NamedTuple):
    position: Integers
    span: Integers
    started: Integers
    """1 + the position of the first good sample."""
    origin: Floats
    pending: Floats
    """[stream, position % horizon]: the forecast and its half-width."""
    past: Floats
    """[stream, position % season]: the values, with gaps filled."""
    segment: Floats
    """The open segment's power, squared error and length."""


class Scorer:
    """Scores the samples of each stream in spans: span k holds targets edges[k] ≤ index < edges[k + 1].

    Feed it every sample from the first, in any chunks. An undefined metric is NaN.

    >>> scorer = Scorer([[1, 4]], horizon=1)
    >>> scorer.update([0, 0, 0, 0], values=[0, 2, 4, 6], forecasts=[0, 2, 4, 6])
    >>> scorer.total()["mae"]
    array([2.])
    """

    def __init__(self, edges: ArrayLike, horizon: int = 1, season: int = 1) -> None:
        """`edges` is [stream, span + 1]. MASE compares with the value `season` samples before the target."""
        self.edges = np.ascontiguousarray(edges, np.int64)
        if self.edges.ndim != 2 or not self.edges.shape[1] or min(horizon, season) < 1:
            raise InputError("edges must have a row for each stream, and horizon and season be 1 or more")
        streams, spans = self.edges.shape[0], self.edges.shape[1] - 1
        self._sums = _Sums(*np.zeros((len(_Sums._fields), streams, spans)))
        self._progress = _Progress(
            counters(streams),
            counters(streams),
            counters(streams),
            np.full(streams, math.nan),
            np.zeros((streams, horizon, 2)),
            np.zeros((streams, season)),
            np.zeros((streams, 3)),
        )

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update(copy.deepcopy(state))  # Ray hands over arrays that must not be written

    def update(
        self,
        streams: ArrayLike,
        values: ArrayLike,
        forecasts: ArrayLike,
        half_widths: ArrayLike | None = None,
    ) -> None:
        """Take each sample with the forecast made just after it, and that forecast's interval if any."""
        samples, made = arguments.values(values), arguments.values(forecasts)
        chosen = arguments.streams(streams, len(self.edges), len(samples))
        halves = np.empty(0) if half_widths is None else arguments.values(half_widths)
        if len(made) != len(samples) or len(halves) not in (0, len(samples)):
            raise InputError("each value needs one forecast")
        _update(self._sums, self._progress, self.edges, chosen, samples, made, halves)

    def total(self, spans: slice = slice(None)) -> Arrays:
        """Each metric as [stream], over all spans or some."""
        return _metrics(_Sums(*(sums[:, spans].sum(axis=1) for sums in self._sums)))

    def per_span(self) -> Arrays:
        """Each metric as [stream, span]. A segment counts in the span where it ends."""
        return _metrics(self._sums)


def _metrics(sums: _Sums) -> Arrays:
    with np.errstate(all="ignore"):
        count = np.where(sums.diverged > 0, math.nan, sums.scored)
        mse, mae = sums.square_error / count, sums.absolute_error / count
        variance = sums.square_deviation / count - (sums.deviation / count) ** 2
        scores = {
            "rmse": np.sqrt(mse),
            "nrmse": np.sqrt(mse / variance),
            "mae": mae,
            "mase": mae * sums.naive_count / sums.naive_error,
            "smape": 200 * sums.relative_error / count,
            "snr_db": 10 * np.log10(sums.power / count / mse),
            "segsnr_db": np.where(np.isnan(count), math.nan, sums.segment_db / sums.segments),
            "coverage": sums.covered / sums.bounded,
        }
    counts = {"n_scored": sums.scored, "n_gaps": sums.gaps, "n_diverged": sums.diverged}
    return {name: count.astype(np.int64) for name, count in counts.items()} | {
        name: np.where(np.isfinite(score), score, math.nan) for name, score in scores.items()
    }


@Kernel
def _update(
    sums: _Sums,
    progress: _Progress,
    edges: Integers,
    streams: Integers,
    values: Floats,
    forecasts: Floats,
    half_widths: Floats,
) -> None:
    horizon, season, spans = progress.pending.shape[1], progress.past.shape[1], edges.shape[1] - 1
    for at in range(len(values)):
        stream, value = streams[at], values[at]
        position, span, good = progress.position[stream], progress.span[stream], is_good(value)
        if good and not progress.started[stream]:
            progress.started[stream] = position + 1
        age = position + 1 - progress.started[stream]
        while span < spans and position >= edges[stream, span + 1]:
            span += 1
        pending, past = progress.pending[stream, position % horizon], progress.past[stream]
        phase = position % season
        if span < spans and position >= edges[stream, 0]:
            if not good:
                sums.gaps[stream, span] += 1
            elif age >= horizon:
                _score(sums, progress, stream, span, value, pending[0], pending[1])
                if age >= season:
                    sums.naive_count[stream, span] += 1
                    sums.naive_error[stream, span] += abs(value - past[phase])
        pending[0], pending[1] = forecasts[at], half_widths[at] if len(half_widths) else math.nan
        past[phase] = value if good else past[phase - 1]
        progress.position[stream], progress.span[stream] = position + 1, span


@inlined
def _score(
    sums: _Sums, progress: _Progress, stream: int, span: int, value: float, forecast: float, half_width: float
) -> None:
    at = (stream, span)
    if not is_good(forecast):
        sums.diverged[at] += 1
        return
    if math.isnan(progress.origin[stream]):
        progress.origin[stream] = value
    error, deviation = abs(value - forecast), value - progress.origin[stream]
    sums.scored[at] += 1
    sums.square_error[at] += error * error
    sums.absolute_error[at] += error
    if error > 0:
        sums.relative_error[at] += error / (abs(value) + abs(forecast))
    sums.power[at] += value * value
    sums.deviation[at] += deviation
    sums.square_deviation[at] += deviation * deviation
    if half_width >= 0:
        sums.bounded[at] += 1
        sums.covered[at] += error <= half_width
    segment = progress.segment[stream]
    segment[0] += value * value
    segment[1] += error * error
    segment[2] += 1
    if segment[2] == SEGMENT:
        if segment[0] > 0 and segment[1] > 0:
            sums.segments[at] += 1
            sums.segment_db[at] += 10 * math.log10(segment[0] / segment[1])
        segment[:] = 0
