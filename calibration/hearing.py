"""Whether the EEG responds to the sounds at all, early or late.

The noise model turns each epoch into white residuals, without seeing the levels. These are matched
to waves of many latencies, and the matches are contrasted between louder and fainter trials. The
statistic is the largest contrast, and its null distribution comes from shuffling the levels within
blocks. Nothing before that step depends on the levels, so the test is exact.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from .trials import TrialSet
from .waves import WaveMatcher

ALPHA = 0.025
MIN_TRIALS = 40
"""With fewer, finding no response would say nothing."""

_N_SHUFFLES = 1999
# Peak and SD in seconds: brief early waves, then broad late ones.
_WAVES = np.array(
    [(t, 0.04) for t in (0.1, 0.14, 0.18, 0.22, 0.26, 0.3)] + [(t / 10, 0.1) for t in range(3, 9)]
)
_EARLY = _WAVES[:, 0] <= 0.2
_EXPECTED_SIGNAL = 40.0
"""The χ² of a response that is just detectable. It sets how many components the statistic heeds."""


@dataclass(frozen=True)
class Hearing:
    p: float
    """NaN if the test could not be made."""
    latency: float = math.nan
    """Of the wave that stands out most, seconds."""
    reason: str = ""
    """Why the test could not be made, and what to do about it."""
    early: np.ndarray | None = None
    """Each trial's response up to 200 ms, matched to that of all the others, in SDs; NaN if unscored."""

    @property
    def detected(self) -> bool:
        return self.p <= ALPHA


def detect_response(data: TrialSet, seed: int = 0) -> Hearing:
    """Test for a response that grows with level. One clear level and some noise-only trials will do."""
    scored = data.scored
    if scored.sum() < MIN_TRIALS:
        return Hearing(
            math.nan,
            reason=f"Only {scored.sum()} of {len(data)} trials can be scored, and the test for a response "
            f"needs {MIN_TRIALS}. Check the electrodes and the triggers, and record more trials.",
        )
    block = data.block[scored]
    contrasts = _contrasts(data.snr_db[scored], block)
    if not len(contrasts):
        return Hearing(
            math.nan,
            reason="No block holds trials of more than one level, so a response cannot be told from slow "
            "change. Mix sounds and noise-only trials within each block.",
        )

    matches = _matches(data)
    orders = _shuffles(block, np.random.default_rng(seed))
    sums = contrasts[:, orders].reshape(-1, len(block)).astype(np.float32) @ matches
    # The cube root makes a χ² nearly normal, so that all waves and contrasts compete on one scale.
    size = np.cbrt(np.vecdot(sums, sums)).reshape(len(_WAVES), len(contrasts), len(orders))
    z = (size - size.mean(2, keepdims=True)) / (size.std(2, keepdims=True) + 1e-12)
    largest, observed = z.max((0, 1)), z[:, :, 0]

    wave, contrast = np.unravel_index(observed[_EARLY].argmax(), observed[_EARLY].shape)
    early = np.full(len(data), np.nan)
    early[scored] = _match_to_others(matches[wave], contrasts[contrast])
    latency = float(_WAVES[observed.max(1).argmax(), 0])
    return Hearing(float(np.mean(largest >= largest[0])), latency, early=early)


def _contrasts(snr_db: np.ndarray, block: np.ndarray) -> np.ndarray:
    """Ways in which a response might grow with level, centred in each block: (n_contrasts, n_trials)."""
    if np.isnan(snr_db).all():
        return np.empty((0, len(snr_db)))
    midpoints = np.unique(np.nanquantile(snr_db, [0.1, 0.5, 0.9]))
    drives = np.nan_to_num(expit((snr_db - midpoints[:, None]) / 2))
    for number in np.unique(block):
        drives[:, block == number] -= drives[:, block == number].mean(1, keepdims=True)
    norm = np.linalg.norm(drives, axis=1)
    return drives[norm > 1e-6] / norm[norm > 1e-6, None]


def _shuffles(block: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The trials' own order, and then orders shuffled within blocks: (1 + n_shuffles, n_trials)."""
    orders = np.tile(np.arange(len(block)), (1 + _N_SHUFFLES, 1))
    for number in np.unique(block):
        orders[1:, block == number] = rng.permuted(orders[1:, block == number], axis=1)
    return orders


def _matches(data: TrialSet) -> np.ndarray:
    """(n_waves, n_trials, n_components), scaled so that a contrast's squared norm is its log Bayes factor.

    That holds up to constants, under a normal prior on the scalp map which expects a response to be
    larger where the ongoing EEG is.
    """
    matcher, expected, matches = WaveMatcher(data), data.noise.variance**0.3, []
    for peak, width in _WAVES:
        gradient, information = matcher.match(peak, width)
        prior = expected * _EXPECTED_SIGNAL / (expected @ np.diag(information))
        matches.append(np.linalg.solve(np.linalg.cholesky(information + np.diag(1 / prior)), gradient.T).T)
    return np.array(matches, np.float32)


def _match_to_others(matches: np.ndarray, contrast: np.ndarray) -> np.ndarray:
    others = contrast @ matches - contrast[:, None] * matches
    score = np.vecdot(matches, others)
    faint = contrast <= np.quantile(contrast, 0.25)
    return (score - score[faint].mean()) / (score[faint].std() or 1)
