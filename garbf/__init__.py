"""Streaming time-series predictors."""
