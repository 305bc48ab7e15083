"""Whether one person's response has two states: the two-state model against each graded rival.

The evidence against a rival is the difference between the two fits. What that difference is
worth depends on the levels, the noise and the number of trials, so its p value comes from
simulating the fitted rival on this recording's own trials and fitting both models again.
Two states are shown only if every rival is rejected, so the p value of the whole is the largest
of theirs, with no correction for their number (Berger 1982).
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import binom

from .response import Fit, Trials, fit
from .response_rivals import Graded, TwoState

MAX_JITTER = 1.5
"""SD on the logit scale. With no bound, a jittering threshold is all-or-none."""
MARGIN = 0.5
"""Nats by which two states must beat each rival, however low its simulated cut-off."""

RIVALS = {
    "graded": Graded(),
    "graded-jitter": Graded(MAX_JITTER),
    "graded-drifting": Graded(MAX_JITTER, drifting=True),
}
LARGER_JITTERS = (2.0, 2.5, 3.0, 4.0, 6.0)

_BATCH = 200
_MAX_SIMULATIONS = 1000


@dataclass(frozen=True)
class Contest:
    """Two states against one rival. A drifting rival meets two states that may drift as well."""

    two_state: Fit
    rival: Fit
    simulated: np.ndarray
    """The evidence in each simulation of the rival."""
    alpha: float

    @property
    def evidence(self) -> float:
        """For two states, nats."""
        return float(self.two_state.objective[0] - self.rival.objective[0])

    @property
    def p(self) -> float:
        return float((1 + (self.simulated >= self.evidence).sum()) / (1 + len(self.simulated)))

    @property
    def cut_off(self) -> float:
        """The evidence that two states must exceed: beyond it, p is at most alpha and the margin is met."""
        n_allowed = int(self.alpha * (1 + len(self.simulated)))
        return max(MARGIN, float(np.sort(self.simulated)[-n_allowed])) if n_allowed else np.inf

    @property
    def won(self) -> bool:
        return self.evidence > self.cut_off

    @property
    def converged(self) -> bool:
        return bool(self.two_state.converged[0] and self.rival.converged[0])


def contest(trials: Trials, rival: Graded, alpha: float, rng: np.random.Generator) -> Contest:
    """Simulate in batches, until more simulations could hardly change the result."""
    fits = fit(TwoState(rival.drifting), trials), fit(rival, trials)
    simulated = np.empty(0)
    while True:
        evidence = _evidence(*fits, fits[1].simulate(trials, _BATCH, rng))
        # A simulation whose fit failed counts against two states.
        simulated = np.append(simulated, np.nan_to_num(evidence, nan=np.inf))
        result = Contest(*fits, simulated, alpha)
        n, n_beyond = len(simulated), (simulated >= result.evidence).sum()
        doubt = min(binom.cdf(n_beyond, n, alpha), binom.sf(n_beyond - 1, n, alpha))
        if result.evidence <= MARGIN or doubt < 0.002 or n >= max(_MAX_SIMULATIONS, 20 / alpha):
            return result


def compare(trials: Trials, alpha: float, rng: np.random.Generator) -> dict[str, Contest]:
    return {name: contest(trials, rival, alpha, rng) for name, rival in RIVALS.items()}


def power(trials: Trials, contests: dict[str, Contest], rng: np.random.Generator) -> float:
    """How often all rivals would lose on these trials, if the response had the two states that fit it best."""
    simulated = contests["graded"].two_state.simulate(trials, _BATCH, rng)
    wins = [_evidence(each.two_state, each.rival, simulated) > each.cut_off for each in contests.values()]
    return float(np.all(wins, 0).mean())


def vanishing_jitter(trials: Trials, alpha: float, rng: np.random.Generator) -> float | None:
    """The first of `LARGER_JITTERS` that two states do not beat, or None if they beat them all."""
    return next((j for j in LARGER_JITTERS if not contest(trials, Graded(j), alpha, rng).won), None)


def evidence_without_each_block(trials: Trials, block: np.ndarray) -> dict[int, float]:
    """The evidence against the jittering rival without each block that holds under half of the sounds."""
    models = TwoState(), RIVALS["graded-jitter"]
    numbers, counts = np.unique(block[np.isfinite(trials.snr_db)], return_counts=True)
    rests = {int(number): trials.subset(block != number) for number in numbers[counts < counts.sum() / 2]}
    return {
        number: float(fit(models[0], rest).objective[0] - fit(models[1], rest).objective[0])
        for number, rest in rests.items()
    }


def _evidence(two_state: Fit, rival: Fit, simulated: Trials) -> np.ndarray:
    """NaN where a fit did not converge."""
    first, second = (fit(near.model, simulated, near) for near in (two_state, rival))
    return np.where(first.converged & second.converged, first.objective - second.objective, np.nan)
