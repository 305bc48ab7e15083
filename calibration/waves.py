"""Matching each trial to a wave of given latency and width, in the white residuals of the noise model."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .trials import TrialSet

_WEIGHT_DF = 15.0


class WaveMatcher:
    """Holds the scored trials' residuals from the onset on. It is blind to the levels."""

    def __init__(self, data: TrialSet) -> None:
        self._noise, self._times = data.noise, data.times
        residuals = self._residuals(data.epochs[data.scored] @ data.noise.sphere)
        size, power = residuals.shape[2], np.square(residuals).sum(2)
        power *= size / np.median(power)
        weight = (_WEIGHT_DF + size) / (_WEIGHT_DF + (power + power.mean(1, keepdims=True)) / 2)
        self._weighted = (residuals * weight[..., None]).reshape(len(residuals), -1)
        self.weight = weight.mean(1)
        """Loud samples count less; this is each trial's mean weight."""

    def match(self, peak: float, width: float) -> tuple[np.ndarray, np.ndarray]:
        """For a Gaussian wave with this peak time and SD in seconds, and any map of sphered components.

        Returns the gradient of each trial's log likelihood by the map, (n_trials, n_components), and
        the Fisher information of a trial of weight 1, (n_components, n_components).
        """
        size = len(self._noise.variance)
        wave = np.exp(-0.5 * ((self._times - peak) / width) ** 2) * (self._times > 0)
        filters = self._residuals(wave[:, None] * np.eye(size)[:, None]).reshape(size, -1)
        return self._weighted @ filters.T, filters @ filters.T

    def _residuals(self, sphered: np.ndarray) -> np.ndarray:
        """The whitened errors of one-step forecasts, (n, n_times_after_onset, n_components)."""
        onset, size = int((self._times < 0).sum()), sphered.shape[2]
        order = len(self._noise.transition) // size
        past = sliding_window_view(sphered[:, onset - order : -1], order, axis=1).transpose(0, 1, 3, 2)
        forecast = (past.reshape(-1, order * size) @ self._noise.transition).reshape(len(sphered), -1, size)
        return (sphered[:, onset:] - forecast) @ np.linalg.inv(np.linalg.cholesky(self._noise.shock)).T
