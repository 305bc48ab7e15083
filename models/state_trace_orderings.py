"""The posterior probability of every ordering of some binomial rates, by quadrature.

With f the posterior density of a condition's rate, the ordering a < b < c < d < e has probability

    ∫ below_ab(x) · f_c(x) · above_de(x) dx,   where below_ab(x) = Pr(x_a < x_b < x) = ∫ˣ f_b · below_a

and `above` is its mirror image. Orderings share these chains: five conditions need 50 running integrals.
"""

from functools import cache
from itertools import permutations
from typing import Literal

import numpy as np
from scipy.special import betaln, log_ndtr, ndtri

Posterior = Literal["beta", "probit"]

MAX_CONDITIONS = 8
_STEPS_PER_SD = 12
_REACH_IN_SD = 10
_TINY = np.finfo(float).tiny


@cache
def orderings(n_conditions: int) -> np.ndarray:
    """Every ordering, as the conditions' indices from lowest to highest, (n_conditions!, n_conditions)."""
    if not 2 <= n_conditions <= MAX_CONDITIONS:
        raise ValueError(
            f"State-trace analysis takes 2 to {MAX_CONDITIONS} conditions, as its work grows with their "
            f"factorial, but there are {n_conditions}. Choose the conditions with --lags."
        )
    table = np.array(list(permutations(range(n_conditions))))
    table.flags.writeable = False
    return table


def probit_approximation(k: np.ndarray, n: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and SD of the normal that Jones et al. 2020 put on Φ⁻¹(rate), given k successes in n."""
    rate = (k + 1) / (n + 2)
    mean = ndtri(rate)
    return mean, np.sqrt(rate * (1 - rate) / (n + 2)) / np.exp(_log_normal(mean))


def ordering_probabilities(k: np.ndarray, n: np.ndarray, posterior: Posterior = "beta") -> np.ndarray:
    """The probability of each row of `orderings`, given k successes in n trials, both (n_conditions,).

    The rates have independent uniform priors. Small probabilities keep their relative accuracy.
    """
    k, n = np.asarray(k, float)[:, None], np.asarray(n, float)[:, None]
    orderings(len(k))
    mean, sd = probit_approximation(k, n)
    step = sd.min() / _STEPS_PER_SD
    z = np.arange((mean - _REACH_IN_SD * sd).min(), (mean + _REACH_IN_SD * sd).max(), step)
    if posterior == "beta":
        log_density = k * log_ndtr(z) + (n - k) * log_ndtr(-z) + _log_normal(z) - betaln(k + 1, n - k + 1)
    elif posterior == "probit":
        log_density = _log_normal((z - mean) / sd) - np.log(sd)
    else:
        raise ValueError(f"The posterior is beta or probit, not {posterior!r}.")
    mass = np.exp(log_density) * step
    fine, coarse = _integrate(mass), _integrate(2 * mass[:, ::2])
    # Richardson's extrapolation removes the error in step²; on the logarithm it cannot turn a value negative.
    probability = fine * np.cbrt((fine + _TINY) / (coarse + _TINY))
    return probability / probability.sum()


def _log_normal(z: np.ndarray) -> np.ndarray:
    return -0.5 * (z**2 + np.log(2 * np.pi))


def _integrate(mass: np.ndarray) -> np.ndarray:
    """The probability of each ordering, from density × step on a uniform grid, (n_conditions, n_points)."""
    n_conditions = len(mass)
    n_below = n_conditions // 2
    below = _chain_probabilities(mass, n_below)
    above = _chain_probabilities(mass[:, ::-1], n_conditions - 1 - n_below)[:, ::-1]
    probability = np.empty(len(orderings(n_conditions)))
    for middle, (rows, lower, upper, pairs) in enumerate(_splits(n_conditions)):
        probability[rows] = ((below[lower] * mass[middle]) @ above[upper].T)[pairs]
    return probability


def _chain_probabilities(mass: np.ndarray, length: int) -> np.ndarray:
    """Pr(x_a < x_b < … < x) at each grid point x, for every chain (a, b, …) in `permutations` order."""
    chains = np.ones((1, mass.shape[1]))
    for size in range(1, length + 1):
        last = [chain[-1] for chain in permutations(range(len(mass)), size)]
        chains = _running_integral(np.repeat(chains, len(mass) - size + 1, axis=0) * mass[last])
    return chains


def _running_integral(values: np.ndarray) -> np.ndarray:
    """Cumulative integral along rows, taking the integrand as exponential between points.

    An improbable ordering lives in steep tails, which a polynomial rule would miss by orders of magnitude.
    """
    values = values + _TINY
    growth = np.diff(np.log(values))
    integral = np.zeros_like(values)
    integral[:, 1:] = values[:, 1:]
    np.divide(np.diff(values), growth, out=integral[:, 1:], where=np.abs(growth) > 1e-8)
    return integral.cumsum(axis=1)


@cache
def _splits(n_conditions: int) -> list[tuple[np.ndarray, np.ndarray, np.ndarray, tuple[np.ndarray, ...]]]:
    """For each middle condition: its orderings, the chains below and above it, and which pair each uses."""
    table = orderings(n_conditions)
    n_below = n_conditions // 2
    below = np.unique(table[:, :n_below], axis=0, return_inverse=True)[1]
    above = np.unique(table[:, :n_below:-1], axis=0, return_inverse=True)[1]
    splits = []
    for middle in range(n_conditions):
        rows = np.flatnonzero(table[:, n_below] == middle)
        lower, lower_of_row = np.unique(below[rows], return_inverse=True)
        upper, upper_of_row = np.unique(above[rows], return_inverse=True)
        splits.append((rows, lower, upper, (lower_of_row, upper_of_row)))
    return splits
