"""Choosing which past values a model should see. Lag 0 is the newest value."""

from collections import Counter
from functools import cache
from numbers import Integral
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from garbf import arguments
from garbf.arrays import Floats, Integers
from garbf.blas import one_thread
from garbf.decomposition import Answer, Request, decompose
from garbf.errors import InputError
from garbf.history import LARGEST

ENERGY = 0.997
MAX_WINDOW = 500
_BALLOTS = 200  # matrices that vote, spread evenly over the series
_ROWS = 4000  # pairs of state and target that are fitted, spread likewise
_CENTRES = 100
_SHORTLIST = 4  # lags that each cheap test puts forward
_MOST_LAGS = 8  # where the search stops unless `count` says otherwise


def select_lags(
    values: ArrayLike,
    window: int = 19,
    *,
    method: Literal["target", "qr"] = "target",
    count: int | None = None,
    horizon: int = 1,
    energy: float = ENERGY,
) -> tuple[int, ...]:
    """Return at most `count` of the lags 0 to `window` − 1, in rising order.

    "target" keeps the lags that help to forecast `horizon` samples ahead. "qr" is the method of Salmerón
    et al.: it keeps the lags that repeat each other least, as many as hold `energy` if `count` is not given.
    """
    series = arguments.values(values)
    for name, number in (("window", window), ("count", 1 if count is None else count), ("horizon", horizon)):
        if not isinstance(number, Integral) or number < 1:
            raise InputError(f"{name} must be a whole number from 1 up, not {number!r}")
    for wrong, rule in (
        (method not in ("target", "qr"), f"method must be 'target' or 'qr', not {method!r}"),
        (window > MAX_WINDOW, f"window must be at most {MAX_WINDOW}, not {window}"),
        (not 0 < energy <= 1, f"energy must be above 0 and at most 1, not {energy}"),
    ):
        if wrong:
            raise InputError(rule)

    if method == "qr":
        stretches = _stretches(series, 3 * window - 1, least=1, most=_BALLOTS)
        requests = (lag_request(stretch, 1.0 if count else energy, count or 0) for stretch in stretches)
        ballots = Counter(tuple(lags_in(decompose(request)).tolist()) for request in requests)
        return next((lags for lags, _ in ballots.most_common() if lags), (0,))
    stretches = _stretches(series, window + horizon, least=50, most=_ROWS)
    with one_thread():
        return _search(stretches[:, window - 1 :: -1], stretches[:, -1], count or _MOST_LAGS) or (0,)


def lag_request(stretch: Floats, energy: float, limit: int) -> Request:
    """The 2W × W matrix of the last 3W − 1 values, less their mean. Column k holds lag k."""
    window, moved = (len(stretch) + 1) // 3, stretch - stretch[0]  # so that a constant leaves exact zeros
    moved -= moved.sum() / len(moved)
    return Request(moved[np.arange(window - 1, len(moved))[:, None] - np.arange(window)], energy, limit)


def lags_in(answer: Answer) -> Integers:
    """The chosen lags, moved to start at the newest value: the matrix shows only how far apart they lie."""
    return answer.columns - answer.columns[:1]


def _stretches(series: Floats, length: int, least: int, most: int) -> Floats:
    """Evenly spread runs of `length` samples with no gap."""
    gaps = np.concatenate([[0], np.cumsum(~(np.abs(series) <= LARGEST))])
    starts = np.flatnonzero(gaps[length:] == gaps[:-length])
    if len(starts) < least:
        raise InputError(
            f"choosing lags needs {least} runs of {length} samples with no gap ({length + least - 1} samples "
            f"in a row will do), and found {len(starts)}; give more data or a smaller window"
        )
    spread = np.linspace(0, len(starts) - 1, min(len(starts), most)).astype(int)
    stretches: Floats = sliding_window_view(series, length)[starts[spread]]
    return stretches


def _search(states: Floats, targets: Floats, count: int) -> tuple[int, ...]:
    """Stepwise selection: add the lags that cut the error most, and drop any that they make needless."""
    states, targets = _standardise(states), _standardise(targets)
    worthwhile = 1 - max(0.02, min(0.2, 30 / len(targets)))  # a smaller cut could be chance

    @cache
    def residuals(lags: frozenset[int]) -> Floats:
        return _held_out_residuals(states[:, sorted(lags)], targets) if lags else targets

    def cost(lags: frozenset[int]) -> float:
        error = float(np.mean(residuals(lags) ** 2)) + 1e-9  # an exact fit cannot be bettered
        return error / worthwhile ** len(lags)

    chosen: frozenset[int] = frozenset()
    for _ in range(2 * count):
        moves = [chosen | added for added in _promising(states, sorted(chosen), residuals(chosen))]
        best = min([chosen, *(lags for lags in moves if len(lags) <= count)], key=cost)
        best = min([best, *(best - {lag} for lag in best)], key=cost)
        if best == chosen:
            break
        chosen = best
    return tuple(sorted(chosen))


def _promising(states: Floats, chosen: list[int], residuals: Floats) -> list[set[int]]:
    """The additions that are worth a fit: those that cheap tests link best to the `residuals`."""
    known = np.linalg.qr(np.column_stack([np.ones(len(states)), states[:, chosen]]))[0]

    def link(columns: Floats) -> Floats:
        new = columns - known @ (known.T @ columns)
        explained: Floats = (residuals @ new) ** 2 / (np.einsum("ij,ij->j", new, new) + 1e-9)
        return explained

    novel = states - known @ (known.T @ states)
    bends = np.tanh(states)
    scores = (
        link(states),
        link(bends**2) + link(bends**3) + link(np.cos(2 * np.pi * bends)),
        sum((link(novel * states[:, [lag]]) for lag in chosen), link(novel**2)),
    )
    lags = {int(lag) for score in scores for lag in np.argsort(-score, kind="stable")[:_SHORTLIST]}
    # Two lags can matter as a product though neither does alone.
    products = np.abs(states.T @ (states * residuals[:, None]))
    return [*({lag} for lag in sorted(lags)), set(divmod(int(products.argmax()), len(products)))]


def _standardise(values: Floats) -> Floats:
    """Unit variance, after pulling in outliers that would otherwise decide every fit."""
    low, high = np.quantile(values, [0.005, 0.995])
    values = (
        np.clip(values - low, low - high, 2 * (high - low)) / (high - low) if high > low else values - low
    )
    standard: Floats = (values - values.mean()) / (values.std() or 1.0)
    return standard


def _held_out_residuals(states: Floats, targets: Floats) -> Floats:
    """Leave-one-out residuals of a linear term plus a Gaussian network, at the best of a few ridges."""
    from scipy.spatial.distance import cdist

    rows, lags = states.shape
    centres = states[:: max(5, rows // _CENTRES)]
    features = np.hstack([np.exp(-cdist(states, centres, "sqeuclidean") / lags), 100 * states])
    features -= features.mean(axis=0)
    spectrum, vectors = np.linalg.eigh(features.T @ features)
    features = features @ vectors
    gains = 1 / (np.abs(spectrum[:, None]) + np.logspace(-5, 3, 5))
    fitted = features @ (gains * (targets @ features)[:, None])
    residuals: Floats = (targets[:, None] - fitted) / (1 - features**2 @ gains)
    return residuals[:, np.argmin(np.sum(residuals**2, axis=0))]
