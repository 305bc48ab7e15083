"""The two-state model, and the graded responses that can pass for it.

All share one form, so that they differ only in how the response G varies from trial to trial.
With s the level in dB, g the logistic function, and t Student's density,

    drive = slope·(s − threshold) + threshold_drift·u
    size  = height·(1 + growth·tanh(GROWTH_RATE·(s − threshold)))·2g(size_drift·u)
    x     ~ t(low_mean + size·G, √((scale·error^error_power)² + (spread·size·G)²), df)

    two states   G = 1 with probability g(drive), and otherwise 0
    graded       G = g(stretch·drive + jitter·z), with z standard normal and new on each trial

`stretch` undoes the flattening by jitter, so that `slope` is always that of the mean response.
u is zero, or in a drifting model a hidden level of arousal that changes slowly. Noise alone has
size 0. The priors are weak, the same for all, and assume responses in SDs of noise-only trials.
"""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
from scipy.special import digamma, expit, gammaln

from .drift import AROUSAL, infer_arousal, simulate_arousal
from .optimise import Box
from .response import Model, Trials

GROWTH_RATE = 0.2
"""Per dB. A full response still grows slowly with level, and one recording cannot tell how slowly."""

_FLATTENING = 0.346
"""The mean of g(a + σz) is close to g(a/√(1 + 0.346σ²))."""


class _Parameter(NamedTuple):
    """With a normal prior. Where `log` is set, the numbers refer to the logarithm."""

    name: str
    centre: float
    width: float
    lower: float
    upper: float
    stride: float
    log: bool = False


_SHARED = (
    _Parameter("slope", np.log(0.9), 0.5, -3, 2, 0.6, log=True),
    _Parameter("low_mean", 0, 1, -np.inf, np.inf, 0.3),
    _Parameter("height", 0, 4, 0, np.inf, 0.8),
    _Parameter("growth", 0.15, 0.2, -0.8, 0.8, 0.3),
    _Parameter("scale", np.log(0.9), 0.5, -4, 3, 0.25, log=True),
    _Parameter("spread", np.log(0.25), 1.0, -5, 1, 0.8, log=True),
    _Parameter("error_power", 1, 0.5, 0, 4, 0.5),
    _Parameter("df", np.log(10), 0.8, np.log(2), np.log(200), 1.0, log=True),
)
_DRIFT = (
    _Parameter("threshold_drift", np.log(0.4), 1, -5, 3, 1.0, log=True),
    _Parameter("size_drift", np.log(0.3), 1, -5, 3, 1.0, log=True),
)


class _Outcomes(NamedTuple):
    """The values that G can take, along axis 2 of (n_points, n_arousals, n_outcomes, n_conditions)."""

    gain: np.ndarray
    weight: np.ndarray
    gain_by_drive: np.ndarray | float = 0.0
    log_weight_by_drive: np.ndarray | float = 0.0
    gain_by_jitter: np.ndarray | float = 0.0


class _Mixture(Model):
    tolerance = 2e-3

    def __init__(self, drifting: bool, *own: _Parameter) -> None:
        self.drifting = drifting
        self._others = (*_SHARED, *own, *(_DRIFT if drifting else ()))

    @abstractmethod
    def _outcomes(self, drive: np.ndarray, p: dict[str, np.ndarray]) -> _Outcomes: ...

    @abstractmethod
    def _draw(self, drive: np.ndarray, p: dict[str, np.ndarray], rng: np.random.Generator) -> np.ndarray:
        """G on each trial."""

    def _table(self, trials: Trials) -> np.ndarray:
        """Rows of centres, widths, lower bounds, upper bounds and strides."""
        lowest, highest = trials.levels[[0, -1]]
        threshold = ((lowest + highest) / 2, max((highest - lowest) / 2, 4), lowest - 20, highest + 20, 1.5)
        return np.array([threshold, *(parameter[1:6] for parameter in self._others)]).T

    def box(self, trials: Trials) -> Box:
        return Box(*(np.tile(row, (len(trials), 1)) for row in self._table(trials)[2:]))

    def starts(self, trials: Trials) -> np.ndarray:
        starts = np.tile(self._table(trials)[0], (3, len(trials), 1))
        starts[:, :, 0] = np.nanquantile(trials.snr_db, [0.15, 0.5, 0.85])[:, None]
        starts[:, :, 3] = np.maximum(np.quantile(trials.x, 0.85, axis=1), 0.5)
        return starts

    def log_prior(self, points: np.ndarray, trials: Trials) -> tuple[np.ndarray, np.ndarray]:
        centre, width = self._table(trials)[:2]
        z = (points - centre) / width
        return -0.5 * np.square(z).sum(1), -z / width

    def parameters(self, points: np.ndarray) -> dict[str, np.ndarray]:
        return {"threshold": points[:, 0]} | {
            parameter.name: np.exp(values) if parameter.log else values
            for parameter, values in zip(self._others, points.T[1:], strict=True)
        }

    def simulate(self, points: np.ndarray, trials: Trials, rng: np.random.Generator) -> np.ndarray:
        p = {name: values[:, None] for name, values in self.parameters(points).items()}
        shape = len(points), len(trials.snr_db)
        arousal = simulate_arousal(shape, rng) if self.drifting else np.zeros(1)
        drive, unit_size, _, _ = _drive_and_size(p, trials.levels[trials.condition], arousal)
        response = p["height"] * unit_size * np.isfinite(trials.snr_db) * self._draw(drive, p, rng)
        scale = np.hypot(p["scale"] * trials.error ** p["error_power"], p["spread"] * response)
        return p["low_mean"] + response + scale * rng.standard_t(p["df"], shape)

    def log_likelihood(
        self, points: np.ndarray, trials: Trials, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        named = self.parameters(points)
        p = {name: values[:, None, None, None] for name, values in named.items()}
        arousal = AROUSAL[:, None, None] if self.drifting else np.zeros(1)
        drive, unit_size, saturation, awake = _drive_and_size(p, trials.levels, arousal)
        unit_size = unit_size * trials.sound
        size, outcomes = p["height"] * unit_size, self._outcomes(drive, p)
        response = size * outcomes.gain

        value, by_df, by_log_noise, share, by_mean, by_variance = _sums_over_trials(
            trials, trials.x[rows], response, outcomes.weight, named
        )
        by_response = by_mean + by_variance * 2 * p["spread"] ** 2 * response
        by_drive = by_response * size * outcomes.gain_by_drive + share * outcomes.log_weight_by_drive
        by_log_size = by_response * response
        by_log_growth = by_log_size / (1 + p["growth"] * saturation)
        terms = {
            "threshold": -by_drive * p["slope"]
            - by_log_growth * p["growth"] * GROWTH_RATE * (1 - saturation**2),
            "slope": by_drive * p["slope"] * (trials.levels - p["threshold"]),
            "low_mean": by_mean,
            "height": by_response * unit_size * outcomes.gain,
            "growth": by_log_growth * saturation,
            "spread": by_variance * 2 * (p["spread"] * response) ** 2,
            "jitter": by_response * size * outcomes.gain_by_jitter,
        }
        if self.drifting:
            terms["threshold_drift"] = by_drive * arousal * p["threshold_drift"]
            terms["size_drift"] = by_log_size * (1 - awake) * arousal * p["size_drift"]
        gradient = {name: term.sum((1, 2, 3)) for name, term in terms.items()}
        gradient |= {
            "scale": by_log_noise.sum(1),
            "error_power": by_log_noise @ np.log(trials.error),
            "df": by_df * named["df"],
        }
        return value, np.stack([gradient[name] for name in named], 1)


class TwoState(_Mixture):
    """The bifurcation model, with heavy tails and a high state that varies in size."""

    name = "two-state"

    def __init__(self, drifting: bool = False) -> None:
        super().__init__(drifting)

    def _outcomes(self, drive: np.ndarray, p: dict[str, np.ndarray]) -> _Outcomes:
        high = np.array([[0.0], [1.0]])
        return _Outcomes(high, expit(drive * (2 * high - 1)), log_weight_by_drive=high - expit(drive))

    def _draw(self, drive: np.ndarray, p: dict[str, np.ndarray], rng: np.random.Generator) -> np.ndarray:
        return rng.random(drive.shape) < expit(drive)


class Graded(_Mixture):
    """A graded response whose threshold jitters with an SD of up to `max_jitter` on the logit scale."""

    name = "graded"

    def __init__(self, max_jitter: float = 0.0, drifting: bool = False) -> None:
        # At no jitter at all its gradient vanishes, and a fit that got there could never leave.
        jitter = _Parameter("jitter", max_jitter, np.inf, max_jitter / 10, max_jitter, 0.7)
        super().__init__(drifting, jitter)
        # An evenly spaced quadrature for z, fine enough to resolve the logistic function at this jitter.
        z = np.linspace(-2.4, 2.4, int(np.ceil(5 * max(max_jitter, 1))))[:, None]
        self._weight = np.exp(-(z**2) / 2) / np.exp(-(z**2) / 2).sum()
        self._z = z / np.sqrt((self._weight * z**2).sum())
        if not max_jitter:
            self._z, self._weight = np.zeros((1, 1)), np.ones((1, 1))

    def _outcomes(self, drive: np.ndarray, p: dict[str, np.ndarray]) -> _Outcomes:
        stretch = np.sqrt(1 + _FLATTENING * p["jitter"] ** 2)
        gain = expit(stretch * drive + p["jitter"] * self._z)
        steepness = gain * (1 - gain)
        by_jitter = steepness * (self._z + drive * _FLATTENING * p["jitter"] / stretch)
        return _Outcomes(gain, self._weight, gain_by_drive=steepness * stretch, gain_by_jitter=by_jitter)

    def _draw(self, drive: np.ndarray, p: dict[str, np.ndarray], rng: np.random.Generator) -> np.ndarray:
        stretch = np.sqrt(1 + _FLATTENING * p["jitter"] ** 2)
        return expit(stretch * drive + p["jitter"] * rng.standard_normal(drive.shape))


def _drive_and_size(
    p: dict[str, np.ndarray], levels: np.ndarray, arousal: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The drive, the size for a height of 1, and the two sigmoids in that size."""
    above = levels - p["threshold"]
    saturation, awake = np.tanh(GROWTH_RATE * above), expit(p.get("size_drift", 0) * arousal)
    drive = p["slope"] * above + p.get("threshold_drift", 0) * arousal
    return drive, (1 + p["growth"] * saturation) * 2 * awake, saturation, awake


def _sums_over_trials(
    trials: Trials, x: np.ndarray, response: np.ndarray, weight: np.ndarray, p: dict[str, np.ndarray]
) -> tuple[np.ndarray, ...]:
    """The log likelihood of a mixture of t densities, and its derivatives.

    Returns the value and its derivative by df, each (n_points,); that by the log scale of each
    trial's noise, (n_points, n_trials); and those by each component's log weight, mean and squared
    scale, each shaped like `response`. The time goes here, so it works in place, in single precision.
    """
    to_trials = np.eye(len(trials.count), dtype=np.float32)[:, trials.condition]

    def by_trial(values: np.ndarray) -> np.ndarray:
        flat = np.broadcast_to(values, response.shape).reshape(-1, len(to_trials)).astype(np.float32)
        return (flat @ to_trials).reshape(*response.shape[:3], -1)

    def by_condition(values: np.ndarray) -> np.ndarray:
        return (values.reshape(-1, x.shape[1]) @ to_trials.T).reshape(response.shape).astype(float)

    def total(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.vecdot(first, second).sum((1, 2), dtype=float)

    df = p["df"]
    nu = df.astype(np.float32)[:, None, None, None]
    noise = np.square(p["scale"][:, None] * trials.error ** p["error_power"][:, None], dtype=np.float32)
    variance = by_trial(np.square(p["spread"][:, None, None, None] * response))
    variance += noise[:, None, None]
    precision = np.reciprocal(variance, out=variance)
    miss = by_trial(-response)
    miss += (x - p["low_mean"][:, None]).astype(np.float32)[:, None, None]
    pull = miss * precision
    ratio = np.multiply(miss, pull, out=miss)
    ratio /= nu
    ratio += 1
    log_ratio = np.log(ratio)
    share = log_ratio * (-(nu + 1) / 2)
    # The floor keeps a wild trial from underflowing to a likelihood of zero.
    np.exp(np.maximum(share, -60, out=share), out=share)
    share *= np.sqrt(precision)
    share *= by_trial(np.maximum(weight, 1e-9))

    density = share.sum(2)
    value, posterior = infer_arousal(density)
    share *= (posterior / density)[:, :, None]

    robust = np.divide(share, ratio, out=ratio)
    robust *= (nu + 1) / nu
    by_mean = by_condition(robust * pull)
    np.square(pull, out=pull)
    pull *= robust
    by_df = total(pull, np.reciprocal(precision)) / (2 * df) - total(share, log_ratio) / 2
    pull -= np.multiply(precision, share, out=precision)

    n = x.shape[1]
    value += n * (gammaln((df + 1) / 2) - gammaln(df / 2) - np.log(np.pi * df) / 2)
    by_df += n * (digamma((df + 1) / 2) - digamma(df / 2) - 1 / df) / 2
    by_log_noise = pull.sum((1, 2)) * noise
    return value, by_df, by_log_noise, by_condition(share), by_mean, by_condition(pull) / 2
