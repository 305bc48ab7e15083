"""The rule that keeps a trial from being scored. It sees the EEG alone: no level, no score.

Each channel is judged against its own usual size, so that the large EEG over a skull defect passes.
The rule is lenient, because the decoder already gives loud samples less weight.
"""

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
_STANDS_OUT = 16.0
"""A channel is blamed for an artefact when its power grew this many times more than the median channel's."""


@dataclass(frozen=True)
class ArtefactRule:
    step: np.ndarray
    """Each channel's usual RMS first difference, µV."""
    sphere: np.ndarray
    """(n_channels, n_components), scaled so that the usual trial's sphered differences have a power of 1."""

    def judge(self, epoch: np.ndarray) -> tuple[str, list[int]]:
        """The status of an epoch, (n_times, n_channels), and the channels that are to blame for it."""
        steps = epoch[1:] - epoch[:-1]
        if not np.isfinite(steps).all():
            return MISSING, np.flatnonzero(~np.isfinite(steps).all(0)).tolist()
        flat = flat_channels(steps, self.step)
        if flat.any():
            return FLAT, np.flatnonzero(flat).tolist()
        sphered = (steps @ self.sphere).ravel()
        if sphered @ sphered < LOUD * len(sphered):
            return SCORED, []
        # The median over time overlooks a blink or a pop, which is no reason to give up a channel.
        growth = np.median(np.square(steps / self.step), 0)
        return ARTEFACT, np.flatnonzero(growth > _STANDS_OUT * max(np.median(growth), 0.25)).tolist()


def flat_channels(steps: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Which channels stand still for a while, given first differences, (..., n_steps, n_channels)."""
    still = np.abs(steps) <= QUIET * usual
    run = 1
    while run < _FLAT_STEPS:
        still = still[..., run:, :] & still[..., :-run, :]
        run *= 2
    return still.any(-2)


def fit_rule(epochs: np.ndarray) -> ArtefactRule:
    """The rule for a person, from epochs without NaN, (n_trials, n_times, n_channels)."""
    steps = np.diff(epochs.astype(np.float64), axis=1)
    axes, variance = principal_axes(steps.reshape(-1, steps.shape[2]))
    sphere = axes / np.sqrt(variance)
    power = np.median(np.square(steps @ sphere).mean((1, 2)))
    return ArtefactRule(np.median(np.sqrt(np.square(steps).mean(1)), 0), sphere / np.sqrt(power))


def dead_channels(epochs: np.ndarray) -> np.ndarray:
    """Which channels are flat or missing in so many epochs that the decoder is better off without them.

    A trial in which most channels fail is the amplifier's fault, and counts against none of them.
    """
    steps = np.diff(epochs, axis=1)
    missing = ~np.isfinite(steps).all(1)
    steps = np.where(missing[:, None], 0, steps)
    size = np.median(np.sqrt(np.square(steps).mean(1)), 0)
    failed = flat_channels(steps, np.maximum(size, 0.3 * np.median(size)))
    alone = failed.mean(1) <= 0.5
    return failed[alone].mean(0) > 0.05 if alone.any() else failed.mean(0) > 0.05
