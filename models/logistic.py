"""L2-regularised logistic regression at every time point, and its generalisation across time.

The model is scikit-learn's `StandardScaler` followed by `LogisticRegression(C=1)`. With z standardised,

    minimise  Σ ln(1 + exp(−y (w·z + b))) + |w|²/2

The problems of neighbouring times are solved together by conjugate gradients. They share one preconditioner,
because the covariance between EEG channels hardly changes within an epoch.
"""

from dataclasses import dataclass

import numpy as np

_BATCH = 32
"""Time points whose features fit in a processor's cache together."""
_TYPICAL_CURVATURE = 0.15
_TOLERANCE = 1e-6
"""Twice the loss that is left to gain, nats."""
_MAX_STEPS = 1000


@dataclass(frozen=True)
class Classifiers:
    """One linear classifier for each time, in the units of the features."""

    weights: np.ndarray
    """(n_times, n_features)."""
    bias: np.ndarray
    """(n_times,)."""

    def diagonal(self, x: np.ndarray) -> np.ndarray:
        """Decision values at the time of training, (time, trial), from features (time, trial, feature)."""
        return np.matvec(x, self.weights) + self.bias[:, None]

    def generalise(self, x: np.ndarray) -> np.ndarray:
        """Decision values of every classifier at every time, (trial, training time, testing time)."""
        with_one = np.concatenate([x, np.ones_like(x[..., :1])], axis=2)
        return np.column_stack([self.weights, self.bias]) @ with_one.transpose(1, 2, 0)


def fit_classifiers(x: np.ndarray, y: np.ndarray) -> Classifiers:
    """Fit to features `x`, (n_times, n_trials, n_features), and boolean labels `y`, (n_trials,)."""
    if y.all() or not y.any():
        raise ValueError("A classifier needs training trials of both classes.")
    x = np.asarray(x, np.float32)
    fits = [_fit_batch(x[first : first + _BATCH], y) for first in range(0, len(x), _BATCH)]
    weights, bias = map(np.concatenate, zip(*fits, strict=True))
    return Classifiers(weights, bias)


def _fit_batch(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    n_times, n_trials, n_features = x.shape
    mean = np.full(n_trials, 1 / n_trials, np.float32) @ x
    z = np.ones((n_times, n_features + 1, n_trials), np.float32)
    features = z[:, :-1]
    np.subtract(x.mT, mean[..., None], out=features)
    scale = np.sqrt(np.vecdot(features, features) / n_trials)
    scale[scale <= 1e-5 * np.abs(mean)] = np.inf  # a constant feature gets no weight
    features /= scale[..., None]
    solution = _minimise(z, y)
    weights = solution[:, :-1] / scale
    return weights, solution[:, -1] - np.vecdot(weights, mean)


def _minimise(z: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The weights and, last, the intercept for standardised `z`, (n_times, n_features + 1, n_trials)."""
    penalty = np.append(np.ones(z.shape[1] - 1), 0).astype(np.float32)
    sample = z[::4]
    hessian = _TYPICAL_CURVATURE * (sample @ sample.mT).mean(axis=0) + np.diag(penalty)
    preconditioner = np.linalg.inv(hessian)

    target = np.float32(0.5) - y
    weights, direction, before = (np.zeros(z.shape[:2], np.float32) for _ in range(3))
    decision, decrement_before = np.zeros_like(z[:, 0]), np.float32(1)
    tiny = np.float32(1e-30)
    for _ in range(_MAX_STEPS):
        excess = 0.5 * np.tanh(0.5 * decision)  # the predicted probability, less ½
        gradient = np.matvec(z, excess + target) + penalty * weights
        preconditioned = gradient @ preconditioner
        decrement = np.vecdot(gradient, preconditioned) + tiny
        if decrement.max() < _TOLERANCE:
            return weights
        memory = np.maximum(
            np.vecdot(gradient - before, preconditioned) / decrement_before, 0
        )  # Polak–Ribière
        direction = memory[:, None] * direction - preconditioned
        before, decrement_before = gradient, decrement

        change = (direction[:, None] @ z)[:, 0]
        curvature = np.vecdot(change * (0.25 - excess**2), change) + direction**2 @ penalty
        newton = -np.vecdot(gradient, direction) / (curvature + tiny)
        # The curvature grows by at most e^|change| along the way, so this shortened step never overshoots.
        reach = np.abs(change).max(axis=1) + tiny
        step = np.sign(newton) * np.log1p(np.abs(newton) * reach) / reach
        weights += step[:, None] * direction
        decision += step[:, None] * change
    raise ValueError(
        "The logistic regression did not converge. Check the EEG for values that are not finite."
    )
