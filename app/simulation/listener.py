"""What the simulated patient makes of each sound. `head` turns that into EEG."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from .kinds import KINDS

SLOPE = 1.0
"""Of the probability of the high state against level, logits per dB."""
JITTER_SD = 1.2
"""Of the `graded-jitter` threshold, logits."""
LEARNING_RATE = 0.35
"""dB of threshold for each unit of covariance between state and reward."""
MOST_LEARNT = 4.0
"""dB."""


@dataclass(frozen=True)
class Percept:
    """The response to one sound."""

    onset: float
    high: bool
    """The true state; only a `two-state` patient is ever high."""
    drive: float
    """From 0 (far below threshold) to 1 (far above)."""
    sizes: dict[str, float]
    """The size of each of the head's waves, 1 being typical of a clear sound."""
    delay: float
    """Seconds by which this trial's late waves trail their usual time."""


class Listener:
    """A seeded patient of one of the `KINDS`, with a threshold in dB SNR."""

    def __init__(self, kind: str, seed: int, threshold: float | None, sitting: int) -> None:
        if kind not in KINDS:
            raise ValueError(f"There is no simulated patient {kind!r}. Choose from {', '.join(KINDS)}.")
        self.kind = kind
        self._rng = np.random.default_rng([seed, 1, sitting + 1])
        usual = float(np.random.default_rng([seed, 1]).uniform(-10, -8))
        self.threshold = usual if threshold is None else threshold
        self._phase = self._rng.uniform(0, 2 * np.pi)
        self._learnt = 0.0
        self._usual_reward = 0.5

    def hear(self, onset: float, snr_db: float | None) -> Percept:
        """Respond to a sound at `onset` seconds; None is noise alone."""
        if snr_db is None or self.kind == "none":
            return Percept(onset, high=False, drive=0.0, sizes={}, delay=0.0)
        rng = self._rng
        above = SLOPE * (snr_db - self.threshold + self._learnt)
        drive = float(expit(above))
        fired = bool(rng.random() < drive)
        sizes = {
            "early": float(expit(above / 2.5)) * rng.gamma(25, 1 / 25),
            "late": self._late_size(onset, above, fired) * rng.gamma(25, 1 / 25),
        }
        if self.kind in ("blink", "twitch", "k-complex") and rng.random() < expit(above - 1):
            sizes[self.kind] = rng.gamma(25, 1 / 25)
        high = fired and self.kind == "two-state"
        return Percept(onset, high, drive, sizes, delay=rng.normal(0, 0.03))

    def _late_size(self, onset: float, above: float, fired: bool) -> float:
        full = 0.85 + 0.3 * expit(above / 2)
        match self.kind:
            case "two-state":
                return full * fired
            case "graded-drifting":
                arousal = math.sin(2 * math.pi * onset / 360 + self._phase)
                return full * (1 + 0.3 * arousal) * expit(above + arousal)
            case "graded-jitter":
                return full * expit(above + self._rng.normal(0, JITTER_SD))
            case "early-only" | "k-complex":
                return 0.0
            case _:
                return full * expit(above)

    def reward(self, percept: Percept, value: float) -> None:
        """Learn from feedback between 0 and 1 on an earlier trial, by Williams's REINFORCE rule.

        The threshold falls only as far as reward goes with the state, so sham feedback teaches nothing.
        """
        surprise = value - self._usual_reward
        self._usual_reward += 0.05 * surprise
        change = LEARNING_RATE * surprise * (percept.high - percept.drive)
        self._learnt = float(np.clip(self._learnt + change, -MOST_LEARNT, MOST_LEARNT))
