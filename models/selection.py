"""Random-effects model selection (Stephan et al. 2009; Rigoux et al. 2014), and Simes's correction.

The models' frequencies in the population are Dirichlet with prior counts of 1, and each person's model is
drawn from them.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, expit, gammainc, gammaincinv, gammaln, logsumexp, softmax, xlogy
from scipy.stats import false_discovery_control

_QUANTILES, _WEIGHTS = np.polynomial.legendre.leggauss(128)


@dataclass(frozen=True)
class Selection:
    alpha: np.ndarray
    """The posterior Dirichlet counts, (n_models,)."""
    exceedance: np.ndarray
    """The probability that each model is the most frequent."""
    omnibus_risk: float
    """The probability that all models are equally frequent."""

    @property
    def frequency(self) -> np.ndarray:
        return self.alpha / self.alpha.sum()

    @property
    def pxp(self) -> np.ndarray:
        """The protected exceedance probability."""
        return (1 - self.omnibus_risk) * self.exceedance + self.omnibus_risk / len(self.alpha)


def select_model(log_evidence: np.ndarray) -> Selection:
    """From each person's log evidence for each model, in nats, (n_people, n_models)."""
    if len(log_evidence) < 2:
        raise ValueError(
            "A protected exceedance probability needs at least two people: for one, it stays near chance "
            "however strong the evidence. `limen assess` gives one person's finding."
        )
    return variational_posterior(log_evidence)


def variational_posterior(log_evidence: np.ndarray) -> Selection:
    """The computation behind `select_model`, which it does for any number of people."""
    log_evidence = np.asarray(log_evidence, float)
    if not np.isfinite(log_evidence).all():
        raise ValueError("Some log evidence is not finite. Leave out the people whose fits failed.")
    log_evidence = log_evidence - log_evidence.max(axis=1, keepdims=True)
    n_models = log_evidence.shape[1]
    alpha = np.ones(n_models)
    while True:
        assignment = softmax(log_evidence + digamma(alpha), axis=1)
        previous, alpha = alpha, 1 + assignment.sum(axis=0)
        if np.abs(alpha - previous).max() < 1e-8:
            break
    # With α = 1 + Σ assignment, the terms of the free energy in E[ln frequency] cancel.
    free_energy = (assignment * log_evidence - xlogy(assignment, assignment)).sum()
    free_energy += gammaln(alpha).sum() - gammaln(alpha.sum()) + gammaln(n_models)
    free_energy_if_equal = (logsumexp(log_evidence, axis=1) - np.log(n_models)).sum()
    return Selection(alpha, _exceedance(alpha), float(expit(free_energy_if_equal - free_energy)))


def _exceedance(alpha: np.ndarray) -> np.ndarray:
    """A Dirichlet is a set of gammas: over each one's quantiles, integrate the chance that it is largest."""
    values = gammaincinv(alpha[:, None], (_QUANTILES + 1) / 2)
    below = gammainc(alpha[:, None, None], values)
    below[np.diag_indices(len(alpha))] = 1
    exceedance = below.prod(axis=0) @ _WEIGHTS
    return exceedance / exceedance.sum()


def simes(p: np.ndarray, level: float = 0.05) -> tuple[float, np.ndarray]:
    """Simes's p value for every null being true, and which of `p` pass his step-up threshold."""
    adjusted = false_discovery_control(np.clip(p, 0, 1))
    return float(adjusted.min()), adjusted <= level
