"""All-or-none responses that are not access: blinks, muscle twitches and K-complexes.

Each of these fits the two-state model as well as access does, so no statistic of the scores can
tell them from it. They are known by their size in microvolts, their place and their fast activity.
Rejected trials are searched too, since that is where the largest of them end up.
"""

from dataclasses import dataclass

import numpy as np
from scipy.stats import mannwhitneyu

from ..acquisition.channels import scalp_positions
from ..decoder.artefacts import ARTEFACT
from .trials import TrialSet

LARGEST_RESPONSE = 20.0
"""µV. A wave that is surely larger is not the late auditory response."""
LARGEST_AT_EYES = 10.0
"""µV. The same for a wave that is confined to the electrodes around the eyes."""
MUSCLE_RATIO = 1.25
"""The factor by which fast power must surely rise."""

_SURE = 3.0
"""Standard errors that are taken off each estimate. There are many electrodes and times to choose from."""
_AFTER = 0.1


@dataclass(frozen=True)
class Flag:
    """A reason to withhold a finding of two states."""

    name: str
    detail: str


@dataclass(frozen=True)
class Difference:
    """Trials with a full response less those with none, (n_times, n_channels)."""

    size: np.ndarray
    error: np.ndarray

    @property
    def at_least(self) -> np.ndarray:
        return np.abs(self.size) - _SURE * self.error


def difference(values: np.ndarray, response: np.ndarray) -> Difference:
    """Huber's regression of each of (n_trials, n_times, n_channels) on a response from 0 to 1.

    Spontaneous blinks and movements would swamp a plain average.
    """
    y = values.reshape(len(values), -1).astype(float)
    miss = y - np.median(y, 0)
    for _ in range(6):
        limit = 2 * np.median(np.abs(miss), 0) + 1e-12
        weight = limit / np.maximum(np.abs(miss), limit)
        centred = response[:, None] - response @ weight / weight.sum(0)
        slope = (weight * centred * y).sum(0) / (weight * centred**2).sum(0)
        miss = y - (weight * y).sum(0) / weight.sum(0) - slope * centred
    error = np.linalg.norm(weight * miss * centred, axis=0) / ((weight == 1) * centred**2).sum(0)
    return Difference(slope.reshape(values.shape[1:]), error.reshape(values.shape[1:]))


def raise_flags(data: TrialSet, responses: list[np.ndarray]) -> list[Flag]:
    """The flags that any of `responses` raises. Each holds a guess from 0 to 1 for every trial."""
    whole = np.isfinite(data.epochs).all((1, 2))
    after = data.times >= _AFTER
    power = np.log(data.muscle[whole] + 1e-6)
    fast = power[:, after] - power[:, data.times < 0].mean(1, keepdims=True)
    slow = data.epochs[whole][:, after]

    flags = [_rejections(data)]
    for response in (each[whole] for each in responses if np.ptp(each[whole]) > 0.1):
        flags += [_slow_wave(difference(slow, response), data), _twitch(difference(fast, response), data)]
    return list({flag.name: flag for flag in reversed(flags) if flag}.values())[::-1]


def _slow_wave(wave: Difference, data: TrialSet) -> Flag | None:
    x, y = scalp_positions(data.montage.names).T
    # Fp and AF electrodes, and the outer frontal ones, which pick up sideways movements of the eyes.
    at_eyes = (y > 0.55) | ((y > 0.4) & (np.abs(x) > 0.6))
    behind = y < 0.25
    time, channel = np.unravel_index(wave.at_least.argmax(), wave.size.shape)
    scalp = np.abs(wave.size[time])
    ocular = at_eyes[scalp.argmax()] and behind.any() and scalp.max() > 2 * np.quantile(scalp[behind], 0.9)
    if wave.at_least[time, channel] <= (LARGEST_AT_EYES if ocular else LARGEST_RESPONSE):
        return None
    where = f"{scalp.max():.0f} µV {_place(data, int(time), int(scalp.argmax()))}"
    if ocular:
        return Flag("blink", f"The sounds evoke a wave of {where}, like a blink or an eye movement.")
    return Flag(
        "k-complex",
        f"The sounds evoke a wave of {where}. That is too large for the late auditory response, and may "
        "be a K-complex of sleep, a burst or a discharge.",
    )


def _twitch(rise: Difference, data: TrialSet) -> Flag | None:
    # Fast power has many more independent values than the slow waves, so it must clear a higher bar.
    sure = rise.size - (_SURE + 1) * rise.error
    time, channel = np.unravel_index(sure.argmax(), sure.shape)
    if sure[time, channel] <= np.log(MUSCLE_RATIO):
        return None
    return Flag(
        "twitch",
        f"The sounds raise fast activity {np.exp(rise.size[time, channel]):.1f}-fold "
        f"{_place(data, int(time), int(channel))}, like a muscle twitch.",
    )


def _rejections(data: TrialSet) -> Flag | None:
    rejected, level = np.asarray(data.status == ARTEFACT, bool), np.nan_to_num(data.snr_db, nan=-1e3)
    if (
        not rejected.any()
        or mannwhitneyu(level[rejected], level[data.scored], alternative="greater")[1] > 1e-3
    ):
        return None
    return Flag("startle", "Louder sounds are followed by more artefacts, as if they evoked a movement.")


def _place(data: TrialSet, time: int, channel: int) -> str:
    name = data.montage.names[channel]
    seconds = data.times[data.times >= _AFTER][time]
    return f"at {name if data.montage.named else f'channel {name}'} after {1000 * seconds:.0f} ms"
