"""The two states of one listener, which turn a score and a level into a probability.

This is the bifurcation model of Sergent et al. 2021 with Student-t noise. With s the level in dB
and g the logistic function,

    β(s)      = g(slope·(s − threshold))
    μ_high(s) = low_mean + step + rise·g(RISE_SLOPE·(s − threshold))
    p(x | s)  = β(s)·t(x; μ_high(s), high_scale, df) + (1 − β(s))·t(x; low_mean, low_scale, df)

Noise alone has the level NaN. Its prior is zero, and its evidence is judged as if at threshold.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, gammaln, log_expit, ndtri, stdtr

Values = Any
"""A float or an array. Scores and levels broadcast against each other."""

RISE_SLOPE = 0.4
"""Per dB. The high state grows slowly with level, and one recording cannot tell how slowly."""
MIN_LEVELS = 3
MIN_TRIALS = 24


@dataclass(frozen=True)
class States:
    """Scores are in the decoder's units, levels in dB."""

    threshold: float
    slope: float
    low_mean: float
    step: float
    rise: float
    low_scale: float
    high_scale: float
    df: float

    @property
    def separation(self) -> float:
        """d′ between the states at threshold: √2·Φ⁻¹ of the AUC that tells them apart."""
        angle = np.linspace(-np.pi / 2, np.pi / 2, 403)[1:-1]
        score = self.low_mean + self.low_scale * np.tan(angle)
        weight = self.low_density(score) / np.cos(angle) ** 2
        above = stdtr(self.df, (self.high_mean(self.threshold) - score) / self.high_scale)
        return float(math.sqrt(2) * ndtri(min(np.average(above, weights=weight), 1 - 1e-12)))

    def prior(self, snr: Values) -> Values:
        """The probability of the high state from the level alone."""
        return expit(self._prior_log_odds(snr))

    def high_mean(self, snr: Values) -> Values:
        above = _fill_nan(snr - self.threshold, 0.0)
        return self.low_mean + self.step + self.rise * expit(RISE_SLOPE * above)

    def low_density(self, score: Values) -> Values:
        return np.exp(_log_t(score, self.low_mean, self.low_scale, self.df))

    def high_density(self, score: Values, snr: Values) -> Values:
        return np.exp(_log_t(score, self.high_mean(snr), self.high_scale, self.df))

    def log_bf(self, score: Values, snr: Values) -> Values:
        """The EEG's own evidence for the high state over the low, nats."""
        high = _log_t(score, self.high_mean(snr), self.high_scale, self.df)
        return high - _log_t(score, self.low_mean, self.low_scale, self.df)

    def p_high(self, score: Values, snr: Values) -> Values:
        """The posterior probability of the high state."""
        return expit(self.log_bf(score, snr) + self._prior_log_odds(snr))

    def _prior_log_odds(self, snr: Values) -> Values:
        return _fill_nan(self.slope * (snr - self.threshold), -math.inf)


def fit_states(score: np.ndarray, snr_db: np.ndarray) -> States | None:
    """The most probable states, given held-out scores in SDs of noise-only trials.

    Trials whose score is NaN are left out. Returns None if the rest are too few, or hold too few
    levels to place a threshold.
    """
    scored = np.isfinite(score)
    score, snr_db = np.asarray(score, float)[scored], np.asarray(snr_db, float)[scored]
    levels = np.unique(snr_db[np.isfinite(snr_db)])
    if len(levels) < MIN_LEVELS or len(score) < MIN_TRIALS:
        return None
    centre, width = _prior(levels)

    def cost(z: np.ndarray) -> tuple[float, np.ndarray]:
        # The point and its finite differences are evaluated as one batch.
        points = z + 1e-6 * np.vstack([np.zeros_like(z), np.eye(len(z))])
        states = _states((centre + width * points).T[..., None])
        values = 0.5 * np.square(points).sum(1) - _log_likelihood(states, score, snr_db).sum(1)
        return values[0], (values[1:] - values[0]) / 1e-6

    starts = np.zeros((3, len(centre)))
    starts[:, 0] = (np.nanquantile(snr_db, [0.15, 0.5, 0.85]) - centre[0]) / width[0]
    starts[:, 3] = 0.5
    bounds = [(-6, 6)] * 3 + [(0, 20)] + [(-6, 6)] * 4
    fits = [minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds) for start in starts]
    best = _states(centre + width * min(fits, key=lambda fit: fit.fun).x)
    return States(**{name: float(value) for name, value in vars(best).items()})


def _prior(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Means and SDs of independent normal priors on the coordinates of `_states`."""
    return np.array(
        [
            ((levels[0] + levels[-1]) / 2, max(np.ptp(levels) / 2, 4.0)),  # threshold
            (math.log(0.9), 0.4),  # log slope
            (0.0, 1.0),  # low mean
            (0.0, 3.0),  # distance between the states at threshold, which may vanish but not turn over
            (-1.3, 0.8),  # logit of the share of that distance which grows with level
            (math.log(0.9), 0.5),  # log low scale
            (0.1, 0.15),  # log ratio of the scales
            (math.log(8.0), 0.8),  # log (df − 2)
        ]
    ).T


def _states(x: np.ndarray) -> States:
    distance, growing = x[3], expit(x[4])
    return States(
        threshold=x[0],
        slope=np.exp(x[1]),
        low_mean=x[2],
        step=distance * (1 - growing),
        rise=2 * distance * growing,
        low_scale=np.exp(x[5]),
        high_scale=np.exp(x[5] + x[6]),
        df=2 + np.exp(x[7]),
    )


def _log_likelihood(states: States, score: np.ndarray, snr_db: np.ndarray) -> np.ndarray:
    odds = states._prior_log_odds(snr_db)
    low = _log_t(score, states.low_mean, states.low_scale, states.df)
    return low + np.logaddexp(log_expit(odds) + states.log_bf(score, snr_db), log_expit(-odds))


def _log_t(x: Values, centre: Values, scale: Values, df: Values) -> Values:
    constant = gammaln((df + 1) / 2) - gammaln(df / 2) - 0.5 * np.log(np.pi * df * scale**2)
    return constant - (df + 1) / 2 * np.log1p(((x - centre) / scale) ** 2 / df)


def _fill_nan(values: Values, fill: float) -> Values:
    if isinstance(values, float):
        return fill if math.isnan(values) else values
    return np.where(np.isnan(values), fill, values)
