"""The networks as plain NumPy loops: oracles for their results, and baselines for their speed."""

import numpy as np
import scipy.linalg


def platt(
    series, lags, horizon, tolerance=0.02, largest=0.7, least=0.07, decay=2171, overlap=0.87, rate=0.05
):
    """The forecast made after each sample, and the number of units in the end."""
    lags, first = np.array(lags), max(lags) + horizon
    centres, widths, heights = np.empty((0, len(lags))), np.empty(0), np.empty(0)
    bias, forecasts = series[first], series.copy()
    for now in range(first, len(series)):
        state = series[now - horizon - lags]
        offsets = state - centres
        squared = (offsets**2).sum(axis=1)
        activations = np.exp(-squared / widths**2)
        error = series[now] - bias - heights @ activations
        distance = np.sqrt(squared.min(initial=np.inf))
        if abs(error) > tolerance and distance > max(largest * np.exp(-(now - first + 1) / decay), least):
            centres, heights = np.vstack([centres, state]), np.append(heights, error)
            widths = np.append(widths, overlap * min(distance, largest))
        else:
            step = error * min(rate, 1 / (1 + activations @ activations))
            centres += (2 * step * heights * activations / widths**2)[:, None] * offsets
            heights += step * activations
            bias += step
        squared = ((series[now - lags] - centres) ** 2).sum(axis=1)
        forecasts[now] = bias + heights @ np.exp(-squared / widths**2)
    return forecasts, len(heights)


def select(matrix, energy):
    """The columns that SVD and pivoted QR keep."""
    _, values, right = np.linalg.svd(matrix, full_matrices=False)
    rank = 1 + np.count_nonzero(np.cumsum(values**2) < energy * np.sum(values**2))
    return np.sort(scipy.linalg.qr(right[:rank], pivoting=True)[2][:rank])


class Filtered:
    """A network under Kalman training, in the data's units. Weights are [bias, inputs, heights]."""

    def __init__(self, inputs, bias, origin):
        self.first, self.origin, self.born = 1 + inputs, origin, np.empty(0, int)
        self.weights, self.covariance = np.r_[bias, np.zeros(inputs)], 0.3 * np.eye(1 + inputs)
        self.shapes = np.empty((4, 0, inputs))  # centres, widths, and their variances

    def activations(self, states):
        return np.exp(-(((states[..., None, :] - self.shapes[0]) / self.shapes[1]) ** 2).sum(axis=-1))

    def features(self, state):
        return np.concatenate([[1], state - self.origin, self.activations(state)])

    def add(self, state, width, now):
        shape = np.stack(np.broadcast_arrays(state, width, 0.2, 0.15))
        self.shapes = np.concatenate([self.shapes, shape[:, None]], axis=1)
        self.weights, self.born = np.append(self.weights, 0), np.append(self.born, now)
        self.covariance = scipy.linalg.block_diag(self.covariance, 0.3)

    def learn(self, state, error, noise):
        centres, widths, of_centres, of_widths = self.shapes
        features, u = self.features(state), (state - centres) / widths
        by_centre = 2 * (self.weights * features)[self.first :, None] * u
        by_width, gain = by_centre * u, self.covariance @ features
        variance = noise + features @ gain + np.sum(of_centres * by_centre**2 + of_widths * by_width**2)
        centres += widths * of_centres * by_centre * error / variance
        widths /= np.maximum(1 - of_widths * by_width * error / variance, 0.5)
        of_centres -= (of_centres * by_centre) ** 2 / variance
        of_widths -= (of_widths * by_width) ** 2 / variance
        self.weights += gain * error / variance
        self.covariance -= np.outer(gain, gain / variance)
        np.fill_diagonal(self.covariance, np.minimum(self.covariance.diagonal() + 1e-3 * noise, 0.3))

    def drop(self, units):
        """Condition the other weights on these heights being zero."""
        gone = self.first + np.flatnonzero(units)
        gain = np.linalg.solve(self.covariance[np.ix_(gone, gone)], self.covariance[gone]).T
        self.weights = np.delete(self.weights - gain @ self.weights[gone], gone)
        self.covariance = np.delete(
            np.delete(self.covariance - gain @ self.covariance[gone], gone, 0), gone, 1
        )
        self.shapes, self.born = self.shapes[:, ~units], self.born[~units]


def pruned(series, lags, horizon, every=200, delay=200, rows=400, energy=0.9999):
    """`ran-qr` with fixed lags and no scaling: its forecasts, and the number of units after each."""
    lags, first = np.array(lags), max(lags) + horizon
    net = Filtered(len(lags), series[first], series[1 : first + 1].mean())
    forecasts, units, noise, due = series.copy(), np.zeros(len(series), int), 0.0, {}
    for now in range(first, len(series)):
        if now in due:
            net.drop(np.isin(net.born, due.pop(now)))
        state, learnt = series[now - horizon - lags], now - first + 1
        error = series[now] - net.weights @ net.features(state)
        noise += (error**2 + 1e-10 - noise) / min(learnt, 100)
        distance = np.sqrt(((state - net.shapes[0]) ** 2).sum(axis=1).min(initial=np.inf))
        if abs(error) > 0.015 and distance > max(0.35 * np.exp(-learnt / 50), 0.165):
            net.add(state, 0.5 * min(distance, 0.35), now)
        net.learn(state, error, noise)
        forecasts[now], units[now] = net.weights @ net.features(series[now - lags]), len(net.born)
        if learnt >= rows and now % every == 0:
            states = series[now - np.arange(rows)[:, None] - lags]
            due[now + delay] = np.delete(net.born, select(net.activations(states), energy))
    return forecasts, units
