"""Scoring a trial by the likelihood ratio of response against no response."""

from dataclasses import dataclass

import numpy as np

from .artefacts import ArtefactRule
from .epochs import LATE, TIMES
from .noise import NoiseModel
from .response import estimate_response

_DF = 15.0
_SHIFTS = np.linspace(-2, 2, 9)
_SHIFT_PRIOR = np.exp(-0.5 * _SHIFTS**2) / np.exp(-0.5 * _SHIFTS**2).sum()


def sample_weights(innovations: np.ndarray, usual: float) -> np.ndarray:
    size = innovations.shape[-1]
    power = np.square(innovations).sum(-1) * (size / usual)
    return (_DF + size) / (_DF + (power + power.mean(-1, keepdims=True)) / 2)


@dataclass(frozen=True)
class Template:
    """One person's late response."""

    response: np.ndarray
    """µV, (n_late, n_channels)."""
    whitened: np.ndarray
    """The same as innovations, at each latency: (n_shifts, n_late, n_components)."""
    usual: float

    def measure(self, innovations: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Evidence, amplitude and standard error for each of (n_trials, n_late, n_components)."""
        weight = sample_weights(innovations, self.usual)
        bank = self.whitened.reshape(len(self.whitened), -1)
        match = (innovations * weight[..., None]).reshape(len(weight), -1) @ bank.T
        energy = weight @ np.square(self.whitened).sum(2).T
        ratio = match - energy / 2
        top = ratio.max(1)
        ratio = top + np.log(np.exp(ratio - top[:, None]) @ _SHIFT_PRIOR)
        middle = len(bank) // 2
        norm = np.linalg.norm(bank[middle])
        return (
            ratio / norm + norm / 2,
            norm * match[:, middle] / energy[:, middle],
            norm / np.sqrt(energy[:, middle]),
        )


def fit_template(noise: NoiseModel, innovations: np.ndarray, snr_db: np.ndarray) -> Template:
    usual = float(np.median(np.square(innovations).sum(2)))
    weight = sample_weights(innovations, usual)
    response, length = estimate_response(noise, innovations * weight[..., None], weight.mean(1), snr_db)
    times = TIMES[LATE]
    moved = [[np.interp(times - shift * length / 4, times, r) for r in response.T] for shift in _SHIFTS]
    whitened = noise.whiten(np.transpose(moved, (0, 2, 1)))
    return Template((response * np.sqrt(noise.variance)) @ noise.axes.T, whitened, usual)


@dataclass(frozen=True)
class Decoder:
    """All that it takes to turn an epoch into a status and a score."""

    rule: ArtefactRule
    noise: NoiseModel
    template: Template
    centre: float
    """The mean evidence of held-out noise-only trials."""
    scale: float
    """Its standard deviation."""

    def begin(self, epoch: np.ndarray) -> np.ndarray:
        """The costly part of scoring, from an epoch whose last row is still zero."""
        return self.noise.innovations(epoch[None])

    def score(self, begun: np.ndarray, last: np.ndarray) -> float:
        """The score, from what `begin` gave and the epoch's last row."""
        begun[0, -1] += last @ self.noise.last_gain
        return (float(self.template.measure(begun)[0][0]) - self.centre) / self.scale
