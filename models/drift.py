"""Slow change over a recording: a hidden chain of arousal, and a test of serial dependence."""

from dataclasses import dataclass

import numpy as np

AROUSAL = np.array([-3.0, -1.0, 1.0, 3.0]) / np.sqrt(5)
"""Equally likely levels of arousal, with mean 0 and SD 1."""
DWELL = 20
"""Trials between fresh draws of the level, on average."""

_N_SHUFFLES = 999


def simulate_arousal(shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """(n_series, n_trials)."""
    last_draw = np.maximum.accumulate((rng.random(shape) < 1 / DWELL) * np.arange(shape[1]), axis=1)
    return np.take_along_axis(rng.choice(AROUSAL, shape), last_draw, 1)


def infer_arousal(density: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The forward-backward algorithm, on each trial's density at each level: (n_series, n_levels, n_trials).

    Returns each series' log likelihood, and the posterior over levels, shaped like `density`.
    """
    n_series, n_levels, n_trials = density.shape
    if n_levels == 1:
        return np.log(density[:, 0]).sum(1, dtype=float), np.ones_like(density)
    # The chain is reversible, so the backward pass is the forward pass on the trials in reverse order.
    forward = density.transpose(2, 1, 0)
    joint = np.concatenate([forward, forward[::-1]], axis=2)
    transition = ((1 - 1 / DWELL) * np.eye(n_levels) + 1 / DWELL / n_levels).astype(density.dtype)
    predicted = np.full((n_trials + 1, *joint.shape[1:]), 1 / n_levels, density.dtype)
    ones = np.ones(n_levels, density.dtype)
    for now, before, after in zip(joint, predicted[:-1], predicted[1:], strict=True):
        now *= before
        np.dot(transition, now, out=after)
        after /= np.dot(ones, now)
    joint = joint[:, :, :n_series]
    posterior = joint * predicted[-2::-1, :, n_series:]
    posterior /= posterior.sum(1, keepdims=True)
    return np.log(joint.sum(1)).sum(0, dtype=float), posterior.transpose(2, 1, 0)


@dataclass(frozen=True)
class DriftTest:
    autocorrelation: float
    """Of the ranks within levels, averaged over lags with the weights of the chain's memory."""
    p: float


def serial_dependence(
    x: np.ndarray, condition: np.ndarray, weight: np.ndarray, rng: np.random.Generator
) -> DriftTest:
    """Do trials that are close in time respond alike? Tested against shuffles within each condition.

    `weight` is how much each trial could show a change in the response, and depends on its level alone.
    """
    series = np.zeros((1 + _N_SHUFFLES, len(x)))
    for c in np.unique(condition):
        at = condition == c
        ranks = ((np.searchsorted(np.sort(x[at]), x[at]) + 0.5) / at.sum() - 0.5) * weight[at]
        series[0, at], series[1:, at] = ranks, rng.permuted(np.tile(ranks, (_N_SHUFFLES, 1)), axis=1)
    lags = np.arange(1, min(DWELL, len(x) - 1) + 1)
    products = [np.vecdot(series[:, lag:], series[:, :-lag]) for lag in lags]
    correlation = np.average(products, 0, weights=(1 - 1 / DWELL) ** lags) / (series[0] @ series[0] or 1)
    return DriftTest(float(correlation[0]), float(np.mean(correlation >= correlation[0])))
