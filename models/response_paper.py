"""Models 0 to 3 of Sergent et al. 2021, fitted by maximum likelihood.

s is the level in dB, g the logistic function, and N the normal density. The paper gives noise
alone no level; here it is s = −∞. The paper states no constraints either. Here responses do not
fall with level, slopes lie between 0.05 and 5 per dB, the threshold is within one step of the
tested levels, no SD is under a tenth of the pooled SD, and neither part of the high state exceeds
five times the range of the responses.

The SD of models 1 and 2 does not fall as their mean rises, nor rise faster than it: 0 ≤ c ≤ 1. Model 3
is held to as much by its form and its bounds. With c free, model 2 alone would fit chance differences
between the levels' SDs, and so lose to model 3 on held-out trials even where there is no response.
"""

from abc import abstractmethod

import numpy as np
from scipy.special import expit, log_expit

from .optimise import Box
from .response import Model, Trials, columns

_LOG_SLOPES = np.log([0.05, 5.0])
_HALF_LOG_2PI = 0.5 * np.log(2 * np.pi)


class Null(Model):
    """Model 0: p(x | s) = N(x; mu, sigma)."""

    name = "null"

    def box(self, trials: Trials) -> Box:
        sd = _pooled_sd(trials)
        return _box(trials, (-np.inf, np.inf, sd), (0.1 * sd, np.inf, 0.5 * sd))

    def starts(self, trials: Trials) -> np.ndarray:
        return columns(trials.x.mean(1), trials.x.std(1), n=len(trials))[None]

    def log_likelihood(
        self, points: np.ndarray, trials: Trials, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        value, by_mean, by_sd = _normal(points[:, :1], points[:, 1:], trials, rows)
        return value, _totals(by_mean, by_sd)

    def parameters(self, points: np.ndarray) -> dict[str, np.ndarray]:
        return {"mu": points[:, 0], "sigma": points[:, 1]}

    def simulate(self, points: np.ndarray, trials: Trials, rng: np.random.Generator) -> np.ndarray:
        return rng.normal(points[:, :1], points[:, 1:], (len(points), len(trials.snr_db)))


class _SingleState(Model):
    """One normal density whose mean and SD follow the same curve u(s), from 0 for noise alone to 1 at s_max.

    The paper's σ = c·μ + d is fitted as c and the SD for noise alone, which can be kept positive.
    A point is (mean at 0, rise of the mean, SD at 0, c, the curve's own parameters).
    """

    def __init__(self, s_max: float) -> None:
        self.s_max = s_max

    @abstractmethod
    def _curve(self, shape: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        """u at each level, and its derivatives by the curve's parameters."""

    def _moments(
        self, points: np.ndarray, trials: Trials
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[np.ndarray]]:
        low, rise, sd_low, c = points.T[:4, :, None]
        u, derivatives = self._curve(points.T[4:, :, None], trials.levels)
        u = u * trials.sound
        return low + rise * u, sd_low + c * rise * u, u, derivatives

    def log_likelihood(
        self, points: np.ndarray, trials: Trials, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        mean, sd, u, derivatives = self._moments(points, trials)
        value, by_mean, by_sd = _normal(mean, sd, trials, rows)
        rise, by_response = points[:, 1:2], (by_mean + by_sd * points[:, 3:4]) * trials.sound
        return value, _totals(
            by_mean, by_response * u, by_sd, by_sd * rise * u, *(by_response * rise * d for d in derivatives)
        )

    def simulate(self, points: np.ndarray, trials: Trials, rng: np.random.Generator) -> np.ndarray:
        mean, sd, _, _ = self._moments(points, trials)
        return rng.normal(mean[:, trials.condition], sd[:, trials.condition])

    def _box(self, trials: Trials, *shape: tuple[float, float, float]) -> Box:
        sd = _pooled_sd(trials)
        mean = (-np.inf, np.inf, 0.4 * sd), (0, np.inf, 0.6 * sd)
        return _box(trials, *mean, (0.1 * sd, np.inf, 0.3 * sd), (0, 1, 0.3), *shape)

    def _start(self, trials: Trials, c: float, *shape: float) -> np.ndarray:
        low, sd = trials.mean[:, 0], _pooled_sd(trials)
        rise = np.maximum(trials.mean[:, -1] - low, 0.1 * sd)
        return columns(low, rise, sd, c, *shape, n=len(trials))

    def _shared_parameters(self, points: np.ndarray) -> dict[str, np.ndarray]:
        low, rise, sd_low, c = points.T[:4]
        return {"mu_max": low + rise, "c": c, "d": sd_low - c * low}


class Linear(_SingleState):
    """Model 1: μ(s) = max(mu_noise, mu_max + a·(s − s_max)), σ(s) = c·μ(s) + d."""

    name = "linear"

    def _curve(self, shape: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        u = np.maximum(0, 1 + shape[0] * (levels - self.s_max))
        return u, [(u > 0) * (levels - self.s_max)]

    def box(self, trials: Trials) -> Box:
        return self._box(trials, (0, np.inf, 1 / max(np.ptp(trials.levels), 1)))

    def starts(self, trials: Trials) -> np.ndarray:
        return np.stack(
            [self._start(trials, c, piece.mean()) for piece in self._pieces(trials) for c in (0, 1)]
        )

    def regions(self, trials: Trials, n_starts: int) -> Box:
        box = super().regions(trials, n_starts)
        box.lower[:, 4], box.upper[:, 4] = np.repeat(self._pieces(trials), 2 * len(trials), 0).T
        return box

    def _pieces(self, trials: Trials) -> np.ndarray:
        """Ranges of steepness: flat, and then between the kinks where the line's foot crosses a level."""
        kinks = 1 / (self.s_max - np.unique(trials.levels[trials.levels < self.s_max]))
        edges = np.concatenate([[0, 1e-9], kinks, [2 * kinks.max(initial=1)]])
        return np.column_stack([edges[:-1] * (1 + 1e-9), edges[1:] * (1 - 1e-9)])

    def parameters(self, points: np.ndarray) -> dict[str, np.ndarray]:
        return {"a": points[:, 1] * points[:, 4], "mu_noise": points[:, 0], **self._shared_parameters(points)}


class Unimodal(_SingleState):
    """Model 2: μ(s) = mu_max + L·[g(k(s − theta)) − g(k(s_max − theta))], σ(s) = c·μ(s) + d."""

    name = "unimodal"

    def _curve(self, shape: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        k, theta = np.exp(shape[0]), shape[1]
        drive, top_drive = k * (levels - theta), k * (self.s_max - theta)
        g, top = expit(drive), expit(top_drive)
        u = g / top
        return u, [u * ((1 - g) * drive - (1 - top) * top_drive), u * k * (g - top)]

    def box(self, trials: Trials) -> Box:
        return self._box(trials, (*_LOG_SLOPES, 1.0), _threshold_range(trials))

    def starts(self, trials: Trials) -> np.ndarray:
        plain = [(0.1, np.log(k), theta) for k, theta in _sigmoids(trials)]
        # Where the response is weak, the best curve may be one step from noise alone to all the sounds.
        flat = [(c, _LOG_SLOPES[0], _threshold_range(trials)[0]) for c in (0, 1)]
        return np.stack([self._start(trials, *start) for start in (*plain, *flat)])

    def parameters(self, points: np.ndarray) -> dict[str, np.ndarray]:
        k, theta = np.exp(points[:, 4]), points[:, 5]
        height = points[:, 1] / expit(k * (self.s_max - theta))
        return {"L": height, "k": k, "theta": theta, **self._shared_parameters(points)}


class Bifurcation(Model):
    """Model 3: p(x | s) = β·N(x; μ_high, sigma) + (1 − β)·N(x; mu_noise, sigma).

    β(s) = g(k(s − theta)) and μ_high(s) = mu_noise + step + L_high·g(k_high(s − theta)).
    A point is (mu_noise, sigma, log k, theta, step, L_high, log k_high).
    """

    name = "bifurcation"

    def box(self, trials: Trials) -> Box:
        sd = _pooled_sd(trials)
        slope, height = (*_LOG_SLOPES, 1.0), (0, 5 * np.ptp(trials.x, axis=1), sd)
        noise = (-np.inf, np.inf, 0.3 * sd), (0.1 * sd, np.inf, 0.2 * sd)
        return _box(trials, *noise, slope, _threshold_range(trials), height, height, (*_LOG_SLOPES, 2.0))

    def starts(self, trials: Trials) -> np.ndarray:
        low, sd = trials.mean[:, 0], _pooled_sd(trials)
        half = np.maximum(trials.mean[:, -1] - low, 0.2 * sd) / 2
        gentle, early, _, late = _sigmoids(trials)
        lowest, highest, _ = _threshold_range(trials)
        plain = [(np.log(k), theta, half, half, np.log(k)) for k, theta in (gentle, early, late)]
        # Where the response is weak, the best high state may appear abruptly, be constant, or be rare.
        abrupt = (np.log(0.2), early[1], 0, 2 * half, np.log(3))
        constant = (_LOG_SLOPES[0], lowest, half, 0, _LOG_SLOPES[0])
        rare = (np.log(2), highest, 2 * sd, 0, 0)
        return np.stack([columns(low, sd, *rest, n=len(trials)) for rest in (*plain, abrupt, constant, rare)])

    def log_likelihood(
        self, points: np.ndarray, trials: Trials, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        low, sd, log_k, theta, step, height, log_k_high = points.T[..., None]
        k, k_high = np.exp(log_k), np.exp(log_k_high)
        drive, high_drive = k * (trials.levels - theta), k_high * (trials.levels - theta)
        g = expit(high_drive)
        distance = step + height * g

        # The density is the low state's times (1 − β)(1 + odds), and the log odds are linear in x.
        value, by_low, by_sd = _normal(low, sd, trials, rows)
        slope = distance / sd**2
        softplus, n_high, sum_high = _log_odds_sums(drive - slope * (low + distance / 2), slope, trials, rows)
        count = trials.count * trials.sound
        value += (softplus + count * log_expit(-drive)).sum(1)

        excess = sum_high - n_high * (low + distance / 2)
        by_drive = n_high - count * expit(drive)
        by_distance = (excess - n_high * distance / 2) / sd**2
        by_high_drive = by_distance * height * g * (1 - g)
        return value, _totals(
            by_low - n_high * slope,
            by_sd - 2 * excess * slope / sd,
            by_drive * drive,
            -by_drive * k - by_high_drive * k_high,
            by_distance,
            by_distance * g,
            by_high_drive * high_drive,
        )

    def parameters(self, points: np.ndarray) -> dict[str, np.ndarray]:
        low, sd, log_k, theta, step, height, log_k_high = points.T
        named = {"mu_noise": low, "sigma": sd, "k": np.exp(log_k), "theta": theta}
        return named | {"step": step, "L_high": height, "k_high": np.exp(log_k_high)}

    def log_bf(self, points: np.ndarray, trials: Trials) -> np.ndarray:
        """Each trial's log Bayes factor for the high state, with noise alone judged as if at threshold."""
        low, sd = points.T[:2, :, None]
        distance = self._distance(points, np.nan_to_num(trials.snr_db - points[:, 3:4]))
        return distance / sd**2 * (trials.x - low - distance / 2)

    def simulate(self, points: np.ndarray, trials: Trials, rng: np.random.Generator) -> np.ndarray:
        above = trials.snr_db - points[:, 3:4]
        high = rng.random(above.shape) < expit(np.exp(points[:, 2:3]) * above)
        return rng.normal(points[:, :1] + np.where(high, self._distance(points, above), 0), points[:, 1:2])

    def _distance(self, points: np.ndarray, above_threshold: np.ndarray) -> np.ndarray:
        step, height, log_k_high = points.T[4:, :, None]
        return step + height * expit(np.exp(log_k_high) * above_threshold)


def paper_models(snr_db: np.ndarray) -> dict[str, Model]:
    """The four models by name, for an experiment with these levels."""
    s_max = float(np.nanmax(snr_db))
    return {model.name: model for model in (Null(), Linear(s_max), Unimodal(s_max), Bifurcation())}


def _normal(
    mean: np.ndarray, sd: np.ndarray, trials: Trials, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A normal log likelihood from each condition's moments, and its derivatives by their means and SDs."""
    miss = (trials.mean[rows] - mean) / sd
    squares = trials.variance[rows] / sd**2 + miss**2
    value = -(np.log(sd) + _HALF_LOG_2PI + squares / 2) @ trials.count
    return value, trials.count * miss / sd, trials.count * (squares - 1) / sd


def _log_odds_sums(intercept: np.ndarray, slope: np.ndarray, trials: Trials, rows: np.ndarray) -> np.ndarray:
    """With t = intercept + slope·x: the sums of ln(1 + eᵗ), g(t) and g(t)·x over each level's trials."""
    sums = np.zeros((3, *slope.shape))
    for c in np.flatnonzero(trials.sound):
        x = trials.by_condition[c][rows]
        t = x * slope[:, c, None]
        t += intercept[:, c, None]
        if t.max() > 500:  # where eᵗ would overflow, ln(1 + eᵗ) is t
            sums[0, :, c] = np.maximum(t - 500, 0).sum(1)
            np.minimum(t, 500, out=t)
        odds = np.exp(t, out=t)
        total = odds + 1
        high = np.divide(odds, total, out=odds)
        ones = np.ones(x.shape[1])
        sums[:, :, c] += np.log(total, out=total) @ ones, high @ ones, np.vecdot(high, x)
    return sums


def _totals(*by_condition: np.ndarray) -> np.ndarray:
    return (np.stack(by_condition) @ np.ones(by_condition[0].shape[1])).T


def _pooled_sd(trials: Trials) -> np.ndarray:
    sd = np.sqrt(trials.variance @ trials.count / trials.count.sum())
    if not sd.all():
        raise ValueError("A series does not vary within levels, so no response model can be fitted to it.")
    return sd


def _threshold_range(trials: Trials) -> tuple[float, float, float]:
    levels = np.unique(trials.levels)
    step = float(np.median(np.diff(levels))) if len(levels) > 1 else 1.0
    return levels[0] - step, levels[-1] + step, step


def _sigmoids(trials: Trials) -> list[tuple[float, float]]:
    """Slopes and thresholds to start from: a gentle curve at mid-range, and steep ones along the range."""
    lowest, span = trials.levels[0], np.ptp(trials.levels)
    return [(0.5, lowest + span / 2), *((2.0, lowest + span * share) for share in (0.1, 0.5, 0.9))]


def _box(trials: Trials, *ranges: tuple[np.ndarray | float, ...]) -> Box:
    """From each parameter's (lower, upper, stride)."""
    return Box(*(columns(*values, n=len(trials)) for values in zip(*ranges, strict=True)))
