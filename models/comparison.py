"""Whether one person's response has two states: the two-state model against the best graded rival.

The evidence against a rival is the difference between the two fits, and the statistic is the least
of these. What it is worth depends on the levels, the noise and the number of trials. So each
fitted rival is simulated on this recording's own trials, all models are fitted again, and the
p value is the largest that any rival gives.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.stats import binom

from .response import Fit, Trials, fit
from .response_rivals import Graded, TwoState

MAX_JITTER = 1.5
"""SD on the logit scale. With no bound, a jittering threshold is all-or-none."""
MARGIN = 1.0
"""Nats by which two states must beat the best rival, however low the simulated cut-off."""

RIVALS = {
    "graded": Graded(),
    "graded-jitter": Graded(MAX_JITTER),
    "graded-drifting": Graded(MAX_JITTER, drifting=True),
}
LARGER_JITTERS = (2.0, 2.5, 3.0, 4.0, 6.0)
MIN_ALPHA = 0.001
"""A lower false-positive rate would take too many simulations."""

_BATCH = 200
_MOST_EXCEEDANCES = 100
"""Simulations stop once a rival at the very limit would have passed for two states this often."""


@dataclass(frozen=True)
class Contest:
    """Two states against one rival. A drifting rival meets two states that may drift as well."""

    two_state: Fit
    rival: Fit

    @classmethod
    def between(cls, rival: Graded, trials: Trials) -> "Contest":
        return cls(fit(TwoState(rival.drifting), trials), fit(rival, trials))

    @property
    def evidence(self) -> float:
        """For two states, nats."""
        return float(self.two_state.objective[0] - self.rival.objective[0])

    def repeat(self, simulated: Trials) -> np.ndarray:
        """The evidence in each simulated recording; NaN where a fit did not converge."""
        first, second = (fit(near.model, simulated, near) for near in (self.two_state, self.rival))
        return np.where(first.converged & second.converged, first.objective - second.objective, np.nan)


@dataclass(frozen=True)
class Comparison:
    contests: dict[str, Contest]
    simulated: dict[str, np.ndarray]
    """The least evidence in each simulation of each rival. Values that are too low to matter are bounds."""
    alpha: float

    @property
    def closest(self) -> Contest:
        return min(self.contests.values(), key=lambda contest: contest.evidence)

    @property
    def evidence(self) -> float:
        return self.closest.evidence

    @property
    def p_by_rival(self) -> dict[str, float]:
        """How often each rival gave as much evidence for two states as the recording did."""
        return {
            name: float((1 + (values >= self.evidence).sum()) / (1 + len(values)))
            for name, values in self.simulated.items()
        }

    @property
    def p(self) -> float:
        return max(self.p_by_rival.values())

    @property
    def cut_off(self) -> float:
        """The evidence that two states must exceed: beyond it, p is at most alpha and the margin is met."""
        allowed = (
            np.sort(values)[-int(self.alpha * (1 + len(values)))] for values in self.simulated.values()
        )
        return float(max(MARGIN, *allowed))

    @property
    def won(self) -> bool:
        return self.evidence > self.cut_off

    @property
    def converged(self) -> bool:
        """Of the fits to the recording, and of enough simulations to give a cut-off."""
        fitted = all(
            each.two_state.converged[0] and each.rival.converged[0] for each in self.contests.values()
        )
        return fitted and bool(np.isfinite(self.cut_off))


def compare(
    trials: Trials, alpha: float, rng: np.random.Generator, rivals: Mapping[str, Graded] = RIVALS
) -> Comparison:
    """Each rival is simulated in batches, until more simulations could hardly change the result."""
    if not MIN_ALPHA <= alpha <= 0.05:
        raise ValueError(f"The false-positive rate must be from {MIN_ALPHA} to 0.05, and is {alpha:g}.")
    contests = {name: Contest.between(rival, trials) for name, rival in rivals.items()}
    evidence = min(contest.evidence for contest in contests.values())
    simulated = {name: np.empty(0) for name in rivals}
    for name, contest in contests.items():
        while not _settled(simulated[name], evidence, alpha):
            batch = contest.rival.simulate(trials, _BATCH, rng)
            least = _least_evidence(contests.values(), batch, floor=min(evidence, MARGIN))
            # A simulation whose fit failed counts against two states.
            simulated[name] = np.append(simulated[name], np.where(np.isnan(least), np.inf, least))
    return Comparison(contests, simulated, alpha)


def power(trials: Trials, comparison: Comparison, rng: np.random.Generator) -> float:
    """How often the rivals would lose, if these trials had the two states that fit them best."""
    simulated = comparison.closest.two_state.simulate(trials, 2 * _BATCH, rng)
    least = _least_evidence(comparison.contests.values(), simulated, floor=comparison.cut_off)
    return float(np.mean(least > comparison.cut_off))


def vanishing_jitter(trials: Trials, alpha: float, rng: np.random.Generator) -> float | None:
    """The first of `LARGER_JITTERS` that two states do not beat, or None if they beat them all."""
    for jitter in LARGER_JITTERS:
        if not compare(trials, alpha, rng, {"graded-jitter": Graded(jitter)}).won:
            return jitter
    return None


def evidence_without_each_block(trials: Trials, block: np.ndarray) -> dict[int, float]:
    """The evidence against the jittering rival without each block that holds under half of the sounds."""
    numbers, counts = np.unique(block[np.isfinite(trials.snr_db)], return_counts=True)
    return {
        int(number): Contest.between(RIVALS["graded-jitter"], trials.subset(block != number)).evidence
        for number in numbers[counts < counts.sum() / 2]
    }


def _settled(simulated: np.ndarray, evidence: float, alpha: float) -> bool:
    n, n_beyond = len(simulated), (simulated >= evidence).sum()
    if n * alpha < 5:
        return False
    doubt = min(binom.cdf(n_beyond, n, alpha), binom.sf(n_beyond - 1, n, alpha))
    return evidence <= MARGIN or doubt < 0.002 or n * alpha >= _MOST_EXCEEDANCES


def _least_evidence(contests: Iterable[Contest], simulated: Trials, floor: float) -> np.ndarray:
    """A recording whose evidence has fallen under `floor` is spared the later and slower contests."""
    least = np.full(len(simulated), np.inf)
    for contest in contests:
        if (left := least >= floor).any():
            least[left] = np.minimum(least[left], contest.repeat(simulated.with_responses(simulated.x[left])))
    return least
