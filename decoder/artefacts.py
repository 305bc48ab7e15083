"""The rule that keeps a trial from being scored. It sees the EEG alone: no level, no score.

Each channel is judged against its own usual size, so that the large EEG over a skull defect passes.
The rule is lenient, because the decoder already gives loud samples less weight.
"""

import math
from dataclasses import dataclass

import numpy as np

from .sphering import principal_axes
from .trial import SCORED

MISSING = "missing samples"
FLAT = "flat or clipped channel"
ARTEFACT = "artefact"

LOUD = 12.0
"""A trial is an artefact when its sphered first differences have this many times their usual power."""
QUIET = 0.03
"""A channel is flat when it moves by less than this share of its usual step, `_FLAT_STEPS` times running."""
_FLAT_STEPS = 8
_STRAYS = 16.0
"""A channel strays when the part of it that the others do not explain has grown this many times in power."""


@dataclass(frozen=True, eq=False)
class ArtefactRule:
    step: np.ndarray
    """Each channel's usual RMS first difference, µV."""
    sphere: np.ndarray
    """(n_channels, n_components), scaled so that the usual trial's sphered differences have a power of 1."""
    own: np.ndarray
    """Each channel's usual `_own_power`."""

    def judge(self, epoch: np.ndarray) -> str:
        """The status of an epoch, (n_times, n_channels)."""
        steps = np.subtract(epoch[1:], epoch[:-1], dtype=np.float64)
        sphered = (steps @ self.sphere).ravel()
        power = sphered @ sphered / len(sphered)
        if not math.isfinite(power):
            return MISSING
        if flat_channels(steps, self.step).any():
            return FLAT
        return SCORED if power < LOUD else ARTEFACT

    def faulty(self, epoch: np.ndarray) -> np.ndarray:
        """Which channels of an epoch are missing, or flat, or else stray from the others.

        An electrode that has come off can look like EEG, but no longer follows its neighbours.
        """
        steps = np.diff(epoch.astype(np.float64), axis=0)
        broken = ~np.isfinite(steps).all(0) | flat_channels(steps, self.step)
        if broken.any():
            return broken
        growth = _own_power(steps, self.sphere) / self.own
        # A fault shows on the neighbours too, but less.
        return growth > max(_STRAYS * max(np.sort(growth)[len(growth) // 4], 1), growth.max() / 2)


def _own_power(steps: np.ndarray, sphere: np.ndarray) -> np.ndarray:
    """In proportion to the power of each channel less its regression on the others."""
    return np.square(steps @ sphere @ sphere.T).mean(-2)


def flat_channels(steps: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Which channels stand still for a while, given first differences, (..., n_steps, n_channels)."""
    still = np.abs(steps) <= QUIET * usual
    run = 1
    while run < _FLAT_STEPS:
        still = still[..., run:, :] & still[..., :-run, :]
        run *= 2
    return np.asarray(still.any(-2))


def fit_rule(epochs: np.ndarray) -> ArtefactRule:
    """The rule for a person, from epochs without NaN, (n_trials, n_times, n_channels)."""
    steps = np.diff(epochs.astype(np.float64), axis=1)
    axes, variance = principal_axes(steps.reshape(-1, steps.shape[2]))
    sphere = axes / np.sqrt(variance)
    sphere /= np.sqrt(np.median(np.square(steps @ sphere).mean((1, 2))))
    step = np.median(np.sqrt(np.square(steps).mean(1)), 0)
    return ArtefactRule(step, sphere, np.median(_own_power(steps, sphere), 0))


def failed_channels(epochs: np.ndarray) -> np.ndarray:
    """Which channels are flat or missing in each epoch, (n_trials, n_channels), before there is a rule."""
    steps = np.diff(epochs, axis=1)
    steps = np.where(np.isfinite(steps).all(1, keepdims=True), steps, 0)
    size = np.median(np.sqrt(np.square(steps).mean(1)), 0)
    return flat_channels(steps, np.maximum(size, 0.3 * np.median(size)))
