"""The predictors again, slow and obvious."""

import numpy as np
from scipy.spatial.distance import cdist


def filled(values):
    good = np.isfinite(values)
    return values[np.maximum.accumulate(np.where(good, np.arange(len(values)), 0))], good


def garbf(values, centres, lags, ridge=0.01, update="partial", width="trace", level="newest", horizon=1):
    """Forecasts by a direct solve, and NaN until the start-up has left the window."""
    x, good = filled(values)
    lags = np.arange(lags) if isinstance(lags, int) else np.array(lags)
    levels = x if level == "newest" else np.zeros_like(x)
    states, targets, widths = [], [], []
    out = np.full(len(x), np.nan)

    def state(t):
        return x[np.maximum(t - lags, 0)] - levels[t]

    def spread(rows):
        return np.sqrt(np.var(rows, axis=0, ddof=1).sum()) if len(rows) == centres else np.nan

    for t in range(len(x)):
        if good[t] and t >= lags.max() + horizon:
            states.append(state(t - horizon))
            targets.append(x[t] - levels[t - horizon])
            widths.append(spread(states[-centres:]))
        if len(states) < 2 * centres:
            continue
        rows, query, y = np.array(states[-centres:]), state(t), np.array(targets[-centres:])
        if width != "trace":
            rows, query = rows / width, query / width
        elif update == "full":
            rows, query = rows / spread(rows), query / spread(rows)
        else:
            then, now = np.array(widths[-centres:]), spread([*rows[1:], query])
            rows, query, y = rows / then[:, None], query / now, y / then * now
        gram = np.exp(-cdist(rows, rows, "sqeuclidean") / 2) + ridge * np.eye(centres)
        out[t] = levels[t] + np.exp(-((rows - query) ** 2).sum(axis=1) / 2) @ np.linalg.solve(gram, y)
    return out


def autoregression(x, lags, forgetting):
    """The last forecast of weighted least squares with an intercept."""
    rows = np.c_[np.lib.stride_tricks.sliding_window_view(x, lags), np.ones(len(x) - lags + 1)]
    weights = np.sqrt(forgetting) ** np.arange(len(rows) - 2, -1, -1)
    return rows[-1] @ np.linalg.lstsq(rows[:-1] * weights[:, None], x[lags:] * weights)[0]
