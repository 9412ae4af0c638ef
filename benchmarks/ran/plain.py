"""Platt's rule as a plain NumPy loop: the oracle for `ran`'s results, and the baseline for its speed."""

import numpy as np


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
