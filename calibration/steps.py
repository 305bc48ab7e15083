"""The paper's three clinical steps, for a person whose late response can be decoded.

Where does the response change sharply with level? Is it two-state there? How did it fluctuate over time?
"""

from dataclasses import dataclass

import numpy as np

from ..models.comparison import Comparison, compare, evidence_without_each_block, power, vanishing_jitter
from ..models.drift import DriftTest, serial_dependence
from ..models.response import Trials, binned
from ..models.states import States, state_intervals
from .training import HeldOut
from .trials import TrialSet

FAR_ABOVE = 12.0
"""dB above threshold. Much louder sounds evoke an earlier and different response, which no model here has."""
_SATURATED = 3.0


@dataclass(frozen=True)
class Transition:
    """Where the response changes with level. Intervals are at 95%, and assume two states."""

    threshold: float
    threshold_interval: tuple[float, float]
    separation: float
    separation_interval: tuple[float, float]
    bracketed: bool
    """Whether levels were played on both sides of the threshold."""
    n_near: int
    """Scored trials at levels where the high state has a probability between 0.1 and 0.9."""


@dataclass(frozen=True)
class Steps:
    transition: Transition
    trials: Trials
    """The held-out amplitudes on which the models were compared."""
    comparison: Comparison
    power: float
    vanishing_jitter: float | None
    """None if the rivals were not all beaten, or if the largest jitter tried was beaten too."""
    without_block: dict[int, float]
    """The evidence against the jittering rival when each block is left out."""
    drift: DriftTest


def take_steps(data: TrialSet, held: HeldOut, states: States, alpha: float, seed: int) -> Steps:
    rng = np.random.default_rng(seed)
    snr_db = data.snr_db[data.scored]
    threshold_interval, separation_interval = state_intervals(held.score, data.snr_db, rng)
    transition = Transition(
        states.threshold,
        threshold_interval,
        states.separation,
        separation_interval,
        bracketed=bool(np.nanmin(snr_db) < states.threshold < np.nanmax(snr_db)),
        n_near=int((np.abs(states.prior(snr_db) - 0.5) < 0.4).sum()),
    )

    # The score ranks trials best, but its centre moves with each trial's noise, which would pass for a
    # mixture. The amplitude is linear in the response, and comes with its own error.
    used = data.scored & ~(data.snr_db > _loudest_to_use(snr_db, states.threshold))
    trials = Trials(held.amplitude[used], binned(data.snr_db[used]), held.error[used])
    comparison = compare(trials, alpha, rng)
    # Drift in the threshold shows near it, and drift in the size above it.
    sensitivity = np.sqrt(states.prior(trials.snr_db))
    return Steps(
        transition,
        trials,
        comparison,
        power=power(trials, comparison, rng),
        drift=serial_dependence(trials.x[0], trials.condition, sensitivity, rng),
        without_block=evidence_without_each_block(trials, data.block[used]),
        vanishing_jitter=vanishing_jitter(trials, alpha, rng) if comparison.won else None,
    )


def _loudest_to_use(snr_db: np.ndarray, threshold: float) -> float:
    """The models need one level with a full response, however loud it is."""
    full = snr_db[snr_db >= threshold + _SATURATED]
    return max(threshold + FAR_ABOVE, float(full.min())) if len(full) else np.inf
