"""The model of a person's ongoing EEG: a vector autoregression, learnt from continuous EEG without labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve, cholesky, solve_triangular

from .epochs import BASELINE, LATE, TIMES
from .sphering import principal_axes, student_weights

ORDER = 10
_RIDGE = 0.1


@dataclass(frozen=True)
class NoiseModel:
    axes: np.ndarray
    """Unit principal axes, (n_channels, n_components)."""
    variance: np.ndarray
    """Of first differences along each axis, µV²."""
    transition: np.ndarray
    """Forecasts a sphered sample from the `ORDER` before it, oldest first: (ORDER·n_components, n_components)."""
    shock: np.ndarray
    """Covariance of the forecast's error."""

    @cached_property
    def sphere(self) -> np.ndarray:
        return self.axes / np.sqrt(self.variance)

    @cached_property
    def covariance(self) -> np.ndarray:
        """Σ, of the late samples given the baseline; time is the slow index."""
        size, n = len(self.variance), len(TIMES) - BASELINE.stop
        history = np.zeros((size, ORDER, size))
        history[:, -1] = cholesky(self.shock)
        impulse = np.concatenate([history[:, -1:], self._forecast(history, n - 1)], 1)
        mixing = np.zeros((n, size, n, size))
        for time in range(n):
            mixing[time, :, time:] = impulse[:, : n - time]
        late = mixing[:, :, LATE.start - BASELINE.stop :].reshape(n * size, -1)
        return late.T @ late

    @cached_property
    def colour(self) -> np.ndarray:
        """L, the lower Cholesky factor of Σ."""
        return cholesky(self.covariance, lower=True)

    def whiten(self, late: np.ndarray) -> np.ndarray:
        """L⁻¹ applied to each of (n, n_late, n_components)."""
        flat = late.reshape(len(late), -1).T
        return solve_triangular(self.colour, flat, lower=True, check_finite=False).T.reshape(late.shape)

    def innovations(self, epochs: np.ndarray) -> np.ndarray:
        """What the baseline does not foretell of the late samples, whitened: (n_trials, n_late, n_components)."""
        sphered = epochs @ self.sphere
        forecast = self._forecast(sphered[:, BASELINE][:, -ORDER:], len(TIMES) - BASELINE.stop)
        return self.whiten(sphered[:, LATE] - forecast[:, LATE.start - BASELINE.stop :])

    @cached_property
    def last_gain(self) -> np.ndarray:
        """How an epoch's last sample enters its last innovation, (n_channels, n_components)."""
        size = len(self.variance)
        return solve_triangular(self.colour[-size:, -size:], self.sphere.T, lower=True).T

    def _forecast(self, history: np.ndarray, n: int) -> np.ndarray:
        path = np.concatenate([history, np.empty((len(history), n, history.shape[2]))], 1)
        for time in range(n):
            path[:, ORDER + time] = path[:, time : time + ORDER].reshape(len(path), -1) @ self.transition
        return path[:, ORDER:]


def fit_noise(segments: Sequence[np.ndarray]) -> NoiseModel:
    """Fit the model to stretches of low-rate EEG without gaps, each (n_samples, n_channels) in µV."""
    segments = [segment.astype(np.float64) for segment in segments if len(segment) > ORDER]
    steps = np.concatenate([np.diff(segment, axis=0) for segment in segments])
    axes, variance = principal_axes(steps)
    size = len(variance)
    rows = []
    for segment in segments:
        sphered = segment @ (axes / np.sqrt(variance))
        windows = np.lib.stride_tricks.sliding_window_view(sphered, ORDER + 1, axis=0).transpose(0, 2, 1)
        rows.append((windows - windows[:, :-1].mean(1, keepdims=True)).reshape(len(windows), -1))
    table = np.concatenate(rows)
    past, present = table[:, :-size], table[:, -size:]
    weight = student_weights(np.square(table).mean(1) * size, size)
    for _ in range(2):
        weighted = table * np.sqrt(weight / weight.sum())[:, None]
        moments = weighted.T @ weighted
        gram = moments[:-size, :-size] + _RIDGE * np.eye(ORDER * size)
        transition = cho_solve(cho_factor(gram), moments[:-size, -size:])
        error = present - past @ transition
        shock = (error * weight[:, None]).T @ error / weight.sum()
        weight = student_weights(((error @ np.linalg.inv(shock)) * error).sum(1), size)
    lags = transition.reshape(ORDER, size, size)
    lags = lags - lags.mean(0) + np.eye(size) / ORDER
    return NoiseModel(axes, variance, lags.reshape(-1, size), shock)
