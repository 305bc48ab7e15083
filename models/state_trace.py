"""Bayesian state-trace analysis (Jones et al. 2020): do two measures put the conditions in the same order?

One quantity behind both measures would force that, so a non-monotonic state trace is a dissociation.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from .state_trace_orderings import Posterior, ordering_probabilities, orderings

_SMALLEST_TRUSTED = 1e-290
_TIE = 1e-9


class Constraint(NamedTuple):
    """On measure 0 or 1, condition `lower` lies below condition `higher`."""

    measure: int
    lower: str
    higher: str
    irrevocable: bool = False
    """Whether the search for an empirical prior must keep it."""


@dataclass(frozen=True)
class Factors:
    """log₁₀ Bayes factors, (n_people,). Their sum is the grouped factor; None means undefined."""

    validity: np.ndarray | None
    """The constraints against their complement. Undefined without constraints."""
    monotonicity: np.ndarray | None
    """Same order against different orders, given the constraints. Undefined if they force either."""


@dataclass(frozen=True)
class StateTrace:
    """The posterior over orderings for a group of people."""

    conditions: tuple[str, ...]
    probability: np.ndarray
    """(2 measures, n_people, n_conditions!), in the order of `orderings`."""

    @classmethod
    def from_counts(
        cls, conditions: Sequence[str], k: np.ndarray, n: np.ndarray, posterior: Posterior = "beta"
    ) -> "StateTrace":
        """From k successes in n trials, both (2 measures, n_people, n_conditions)."""
        tables = [
            [ordering_probabilities(*person, posterior) for person in zip(*measure, strict=True)]
            for measure in zip(k, n, strict=True)
        ]
        return cls(tuple(conditions), np.array(tables))

    def allowed(self, constraints: Sequence[Constraint]) -> np.ndarray:
        """Which orderings meet the constraints on each measure, (2, n_conditions!)."""
        rank = dict(zip(self.conditions, np.argsort(orderings(len(self.conditions))).T, strict=True))
        allowed = np.ones((2, self.probability.shape[-1]), bool)
        for measure, lower, higher, _ in constraints:
            allowed[measure] &= rank[lower] < rank[higher]
            if not allowed[measure].any():
                raise ValueError(
                    f"The constraint {lower} < {higher} on the {('first', 'second')[measure]} measure "
                    "cannot hold together with those before it. Remove or reverse one of them."
                )
        return allowed

    def factors(self, constraints: Sequence[Constraint] = ()) -> Factors:
        """Each person's Bayes factors, as posterior odds over prior odds."""
        allowed = self.allowed(constraints)
        return Factors(self._validity(allowed), self._monotonicity(allowed))

    def search_prior(self, constraints: Sequence[Constraint]) -> list[tuple[Constraint, float]]:
        """Drop constraints one at a time, best first, while that raises the grouped validity.

        Returns each one dropped, with the log₁₀ grouped validity after it.
        """

        def grouped(kept: Sequence[Constraint]) -> float:
            validity = self._validity(self.allowed(kept))
            return -np.inf if validity is None else float(validity.sum())

        kept, best, steps = list(constraints), grouped(constraints), []
        while free := [constraint for constraint in kept if not constraint.irrevocable]:
            without = {dropped: grouped([c for c in kept if c != dropped]) for dropped in free}
            dropped = max(without, key=without.__getitem__)
            if without[dropped] <= best + _TIE:
                break
            best = without[dropped]
            kept = [c for c in kept if c != dropped]
            steps.append((dropped, best))
        return steps

    def _validity(self, allowed: np.ndarray) -> np.ndarray | None:
        if allowed.all():
            return None
        inside = (self.probability * allowed[:, None]).sum(axis=-1)
        # The complement is summed from its own terms: 1 − d would round to zero on decisive data.
        outside = (self.probability * ~allowed[:, None]).sum(axis=-1)
        complement = outside[0] + inside[0] * outside[1]
        _require_precision(inside, complement)
        prior = allowed.mean(axis=1).prod()
        return np.log10(inside).sum(axis=0) - np.log10(complement) - np.log10(prior / (1 - prior))

    def _monotonicity(self, allowed: np.ndarray) -> np.ndarray | None:
        n_pairs, n_monotonic = allowed.sum(axis=1).prod(), allowed.all(axis=0).sum()
        if n_monotonic in (0, n_pairs):
            return None
        first, second = self.probability * allowed[:, None]
        log_mass = []
        for partner in (second, _sum_of_others(second)):
            _require_precision(np.minimum(first, partner).max(axis=1))
            with np.errstate(divide="ignore"):
                log_mass.append(logsumexp(np.log(first) + np.log(partner), axis=1))
        return (log_mass[0] - log_mass[1]) / np.log(10) - np.log10(n_monotonic / (n_pairs - n_monotonic))


def restrict(constraints: Sequence[Constraint], conditions: Sequence[str]) -> list[Constraint]:
    """The constraints among `conditions`. Where b is left out of a < b < c, a < c remains."""
    kept = list(constraints)
    named = {condition for c in kept for condition in (c.lower, c.higher)}
    for gone in sorted(named - set(conditions)):
        bridges = [
            Constraint(up.measure, up.lower, on.higher, up.irrevocable and on.irrevocable)
            for up in kept
            for on in kept
            if up.measure == on.measure and up.higher == gone == on.lower
        ]
        kept = [c for c in kept + bridges if gone not in (c.lower, c.higher)]
    firm = {c[:3] for c in kept if c.irrevocable}
    return list(dict.fromkeys(c._replace(irrevocable=c[:3] in firm) for c in kept))


def _sum_of_others(values: np.ndarray) -> np.ndarray:
    """For each entry, the sum of the rest of its row, with no subtraction to lose small terms."""
    others = np.zeros_like(values)
    others[:, 1:] += values[:, :-1].cumsum(axis=1)
    others[:, :-1] += values[:, :0:-1].cumsum(axis=1)[:, ::-1]
    return others


def _require_precision(*probabilities: np.ndarray) -> None:
    if any(p.min() < _SMALLEST_TRUSTED for p in probabilities):
        raise ValueError(
            f"For one person a hypothesis has a probability below {_SMALLEST_TRUSTED:g}, too small to "
            "compute with. Check that no constraint is reversed, and that no trial is listed twice."
        )
