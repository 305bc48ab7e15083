"""Telling whether EEG has been re-referenced since a calibration.

A decoder uses the voltage common to all channels, which a new reference changes. Re-referencing leaves a
mark: the channels that make up the new reference sum to zero. A reference electrode that was moved to
another place on the head leaves none.
"""

import numpy as np

_ZERO = 1e-3
"""A sum of channels is zero when its mean has under this share of their power."""
_ENOUGH_TRIALS = 60


def was_rereferenced(epoch: np.ndarray, calibrated: np.ndarray) -> bool:
    """Compare an epoch, (n_times, n_channels), with those of a calibration, (n_trials, n_times, n_channels).

    Channels that the recording lacks are given as zeros, since the reference is often left out of a file.
    """
    steps = np.diff(epoch.astype(np.float64), axis=0)
    known = np.diff(calibrated[-_ENOUGH_TRIALS:].astype(np.float64), axis=1).reshape(-1, steps.shape[1])
    silent = ~steps.any(0)
    if _zero_sum(steps[:, ~silent]) != _zero_sum(known[:, ~silent]):
        return True
    return bool(silent.any()) and _is_reference(silent, steps, known)


def _is_reference(silent: np.ndarray, steps: np.ndarray, known: np.ndarray) -> bool:
    """Whether silent channels are the reference, not dead: then the others, too, say that they are zero."""
    others, wanted = known[:, ~silent], known[:, silent].mean(1)
    common = others.mean(1)
    slopes = np.linalg.lstsq(others - common[:, None], wanted - common, rcond=1e-4)[0]
    # Weights that sum to 1 interpolate alike under any reference.
    weights = slopes + (1 - slopes.sum()) / len(slopes)
    foretold, if_reference, if_dead = (
        np.median(np.abs(values))
        for values in (steps[:, ~silent] @ weights, others @ weights - wanted, wanted)
    )
    return bool(foretold**2 < if_reference * if_dead)


def _zero_sum(steps: np.ndarray) -> tuple[int, ...]:
    """The channels that sum to zero: all under an average reference, two under linked mastoids, or none."""
    products = steps.T @ steps
    power = np.diag(products)
    if products.mean() < _ZERO * power.mean():
        return tuple(range(len(power)))
    both = power + power[:, None]
    return tuple(np.flatnonzero((both + 2 * products < _ZERO * both).any(0)).tolist())
