"""The parts of `krls` and `auto` again, slow and obvious."""

import numpy as np
from scipy.spatial.distance import cdist


def gaussians(left, right, width):
    return np.exp(-0.5 * cdist(left, right, "sqeuclidean") / width**2)


def krls(values, centres, lags, width, ridge, forgetting, jitter=1e-6):
    """KRLS-T at a fixed width, with a fresh inverse at every step."""
    states = np.lib.stride_tricks.sliding_window_view(values, lags)
    kept, mean, covariance = np.empty((0, lags)), np.empty(0), np.empty((0, 0))
    out = values.copy()

    def gram():
        return gaussians(kept, kept, width) + jitter * np.eye(len(kept))

    for at in range(1, len(states)):
        state, target = states[at - 1 : at], states[at, -1]
        mean, covariance = np.sqrt(forgetting) * mean, forgetting * covariance + (1 - forgetting) * gram()
        row = gaussians(kept, state, width)[:, 0]
        projection = np.linalg.solve(gram(), row)
        cross = covariance @ projection
        gain = np.append(cross, 1 + jitter - row @ projection + projection @ cross)
        kept, mean = np.vstack([kept, state]), np.append(mean, projection @ mean)
        covariance = np.vstack([np.column_stack([covariance, cross]), gain])
        mean = mean + gain * (target - mean[-1]) / (gain[-1] + ridge)
        covariance = covariance - np.outer(gain, gain) / (gain[-1] + ridge)
        if len(kept) > centres:
            inverse = np.linalg.inv(gram())
            rest = np.arange(len(kept)) != np.argmin(np.abs(inverse @ mean / inverse.diagonal()))
            kept, mean, covariance = kept[rest], mean[rest], covariance[np.ix_(rest, rest)]
        out[at + lags - 1] = gaussians(states[at : at + 1], kept, width)[0] @ np.linalg.solve(gram(), mean)
    return out


def local_forecast(design, guide, values, known, horizon):
    """`values` are newest first, and longer than the search reaches."""
    lags, ages = np.arange(design.lags), np.flatnonzero(known[: design.reach])
    states = (values[ages[:, None] + horizon + lags] - values[lags]) * design.decay**lags
    distances = (states[:, : design.searched] ** 2).sum(axis=1) * (ages + 1.0) ** design.ageing
    nearest = np.argsort(distances)[: design.centres]
    ages, states = ages[nearest], states[nearest]
    states = np.column_stack([states, design.clock * (ages + 1) * np.sqrt((states**2).sum(axis=1).mean())])
    norms = (states**2).sum(axis=1)

    def guided(back):
        return guide @ (values[back + 1 : back + 1 + len(guide)] - values[back])

    def kernel(left, right):
        wide = gaussians(left, right, design.width * np.sqrt(norms.mean()))
        return wide + design.sharp * wide**8 + 1

    origins, linear = values[ages + horizon], np.array([guided(age + horizon) for age in ages])
    targets = values[ages] - design.carry * origins - design.lean * linear
    shocks, far = np.abs(values[ages] - origins - linear), norms / norms.mean()
    doubt = 1 - design.caution + design.caution * shocks / shocks.mean()
    gram = kernel(states, states) + np.diag(design.ridge * doubt * far * (0.7 + 0.3 * far) + 1e-10)
    fitted = kernel(0 * states[:1], states)[0] @ np.linalg.solve(gram, targets - targets.mean())
    return design.carry * values[0] + design.lean * guided(0) + targets.mean() + fitted


def holt_winters(series, season, level_rate, season_rate, damped, steps):
    """`series` has no gap in its first two seasons."""
    slope = (series[season : 2 * season] - series[:season]).mean() / season
    profile = series[:season] - series[:season].mean() - slope * (np.arange(season) - (season - 1) / 2)
    level = first = series[0] - profile[0]
    trend, drift, errors = 0.0, 0.0, []
    for time, value in enumerate(series):
        trend *= 0.95
        level += drift + trend
        error = np.nan_to_num(value - level - profile[time % season])
        level += max(level_rate, 1 / (time + 1)) * error
        if damped:
            trend += 0.15 * level_rate * error
        else:
            drift = (level - first) / (time + 1 + season)
        if time >= season > 1:
            profile[time % season] += max(season_rate, 1 / (time // season + 1)) * (1 - level_rate) * error
        errors.append(error)
    persistence = max(np.dot(errors[1:], errors[:-1]) / np.dot(errors, errors), 0)
    ahead = np.arange(1, steps + 1)
    rest = errors[-1] * (1 - level_rate) * (1 - season_rate) * persistence**ahead
    return level + np.cumsum(drift + trend * 0.95**ahead) + profile[(len(series) + ahead - 1) % season] + rest


def autoregression(series, gap, lags, steps, forgetting, strength):
    """From a single origin, where the ridge goes by the changes' mean square."""
    changes = np.r_[np.zeros(gap), series[gap:] - series[:-gap]]
    times = np.arange(gap + 1, len(series))
    rows, targets = changes[np.maximum(times[:, None] - lags, 0)], changes[times]
    fading = forgetting ** (times[-1] - times)
    ridge = strength * np.average(targets**2, weights=fading) * np.eye(len(lags))
    weights = np.linalg.solve(rows.T * fading @ rows + ridge, rows.T * fading @ targets)
    for _ in range(steps):
        changes = np.append(changes, weights @ changes[-lags])
        series = np.append(series, series[-gap] + changes[-1])
    return series[-steps:]


def contest(series, origins, past, future, recency, power, trim):
    """past[origin, step, candidate] and future[step, candidate]"""
    truth = np.r_[series, np.full(past.shape[1], np.nan)][origins[:, None] + np.arange(past.shape[1])]
    misses = np.nan_to_num(np.abs(past - truth[:, :, None]))
    misses *= recency ** np.arange(len(origins))[::-1, None, None]
    path = []
    for step, values in enumerate(future):
        weights = misses[:, : 5 + step + step // 2].sum(axis=(0, 1)) ** -power
        order = np.argsort(values)
        edges = np.r_[0, np.cumsum(weights[order] / weights.sum())].clip(trim, 1 - trim)
        path.append(np.average(values[order], weights=np.diff(edges)))
    return path


def blend_weights(forecasts, values, memory=96):
    """The last weights, from forecasts[time, member] of values[time], none of which rested."""
    losses, usual = np.zeros(forecasts.shape[1]), 0.0
    for made, value in zip(forecasts, values, strict=True):
        weights = (losses.min() / losses) ** 6 - 2.0**-6 if losses.all() else np.ones_like(losses)
        weights = weights.clip(0) / weights.clip(0).sum()
        usual += 0.05 * ((value - weights @ made) ** 2 - usual)
        losses += ((value - made) ** 2 / np.sqrt(usual) - losses) / memory
    return weights
