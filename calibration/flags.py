"""All-or-none responses that are not access: blinks, muscle twitches and K-complexes.

Each of these fits the two-state model as well as access does, so no statistic of the scores can
tell them from it. They are known by their size in microvolts, their place and their fast activity.
Rejected trials are searched too, since that is where the largest of them end up.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.stats import mannwhitneyu

from ..acquisition.channels import scalp_positions
from ..decoder.artefacts import ARTEFACT
from .trials import TrialSet
from .waves import WaveMatcher

LARGEST_FRONTAL, LARGEST_BEHIND = 25.0, 35.0
"""µV. A wave that is surely larger is not the late auditory response, which may reach 25 µV behind the
vertex. A K-complex is frontal, and 75 µV or more. An electrode whose place is unknown counts as frontal."""
LARGEST_BLINK = 5.0
"""µV at the forehead. The same for a wave with the map of a blink."""
MUSCLE_SHARE = 0.25
MUSCLE_LIMITS = (4.0, 25.0)
"""Fast power must surely rise by that share of its usual value, held within these limits in µV².

The lower is more than the slope of an evoked wave gives. The upper keeps mains from hiding a twitch.
"""

_BLINK_PEAKS = np.arange(0.15, 0.8, 0.05)
_BLINK_WIDTH = 0.07
_BRAIN_RESPONSE = 5.0
"""µV at a typical electrode: the SD of a response from the brain that may overlie a blink."""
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

    def reweighted(miss: np.ndarray) -> tuple[np.ndarray, ...]:
        limit = 2 * np.median(np.abs(miss), 0) + 1e-12
        weight = limit / np.maximum(np.abs(miss), limit)
        centred = response[:, None] - response @ weight / weight.sum(0)
        slope = (weight * centred * y).sum(0) / (weight * centred**2).sum(0)
        return y - (weight * y).sum(0) / weight.sum(0) - slope * centred, slope, weight, centred

    miss = y - np.median(y, 0)
    for _ in range(4):
        miss = reweighted(miss)[0]
    miss, slope, weight, centred = reweighted(miss)
    error = np.linalg.norm(weight * miss * centred, axis=0) / ((weight == 1) * centred**2).sum(0)
    return Difference(slope.reshape(values.shape[1:]), error.reshape(values.shape[1:]))


def raise_flags(data: TrialSet, responses: list[np.ndarray]) -> list[Flag]:
    """The flags that any of `responses` raises. Each holds a guess from 0 to 1 for every trial."""
    responses = [each for each in responses if np.ptp(each[data.scored]) > 0.1]
    whole, after = np.isfinite(data.epochs).all((1, 2)), data.times >= _AFTER
    usual = data.muscle[whole][:, data.times < 0].mean(1, keepdims=True)
    fast = uniform_filter1d(data.muscle[whole], 3, axis=1)[:, after] - usual
    waves = [_large_wave(difference(data.epochs[whole][:, after], each[whole]), data) for each in responses]
    twitches = [_twitch(difference(fast, each[whole]), np.median(usual, 0), data) for each in responses]
    flags = [_small_blink(data, responses), *waves, *twitches, _rejections(data)]
    return list({flag.name: flag for flag in flags if flag}.values())


def _large_wave(wave: Difference, data: TrialSet) -> Flag | None:
    forward = scalp_positions(data.montage.names)[:, 1]
    excess = wave.at_least - np.where(forward < 0.1, LARGEST_BEHIND, LARGEST_FRONTAL)
    time, channel = np.unravel_index(excess.argmax(), excess.shape)
    if excess[time, channel] <= 0:
        return None
    least, scalp = wave.at_least[time, channel], np.abs(wave.size[time])
    found = f"The sounds evoke a wave of {scalp[channel]:.0f} µV {_place(data, int(time), int(channel))}"
    behind = forward < 0.25
    # A blink is positive at the forehead, where a K-complex is negative. Eye movements have either sign.
    focal = forward[channel] > 0.4 and behind.any() and least > 2 * np.quantile(scalp[behind], 0.9)
    if focal or (forward[channel] > 0.7 and wave.size[time, channel] > 0):
        return Flag("blink", f"{found}, like a blink or an eye movement.")
    return Flag(
        "k-complex",
        f"{found}. That is too large for the late auditory response, and may be a K-complex of sleep, "
        "a burst or a discharge.",
    )


def _small_blink(data: TrialSet, responses: list[np.ndarray]) -> Flag | None:
    """A blink that averages hide under spontaneous eye movements, but that a decoder would still find.

    Its size is estimated by generalised least squares, with the brain's own response as further
    noise that has the spatial covariance of the ongoing EEG.
    """
    x, y = scalp_positions(data.montage.names).T
    if not (y > 0.55).any():
        return None
    placed = np.isfinite(y)
    falloff = np.where(placed, np.exp(-np.hypot(0.7 * x, y - 1.1) / 0.35), 0)
    noise, matcher = data.noise, WaveMatcher(data)
    # An electrode whose place is unknown may lie anywhere, so its part of the map is left open.
    blink, unplaced = falloff / falloff.max() @ noise.sphere, 100 * noise.sphere[~placed]
    brain = np.eye(len(blink)) * _BRAIN_RESPONSE**2 / np.median(noise.axes**2 @ noise.variance)
    contrasts = [
        each[data.scored] - np.average(each[data.scored], weights=matcher.weight) for each in responses
    ]
    found = []
    for peak in _BLINK_PEAKS.tolist():
        gradient, information = matcher.match(peak, _BLINK_WIDTH)
        for contrast in contrasts:
            covariance = np.linalg.inv(information * (contrast**2 @ matcher.weight))
            weights = np.linalg.solve(covariance + brain + unplaced.T @ unplaced, blink)
            size = abs(weights @ covariance @ (contrast @ gradient)) / (weights @ blink)
            found.append((size - _SURE / np.sqrt(weights @ blink), size, peak))
    least, size, peak = max(found, default=(0, 0, 0))
    if least <= LARGEST_BLINK:
        return None
    return Flag(
        "blink",
        f"The sounds evoke a wave of about {size:.0f} µV at the forehead after {1000 * peak:.0f} ms, "
        "with the scalp map of a blink.",
    )


def _twitch(rise: Difference, usual: np.ndarray, data: TrialSet) -> Flag | None:
    # Fast power has many more independent values than the slow waves, so it must clear a higher bar.
    excess = rise.size - (_SURE + 1) * rise.error - np.clip(MUSCLE_SHARE * usual, *MUSCLE_LIMITS)
    time, channel = np.unravel_index(excess.argmax(), excess.shape)
    if excess[time, channel] <= 0:
        return None
    return Flag(
        "twitch",
        f"The sounds evoke fast activity of {np.sqrt(rise.size[time, channel]):.0f} µV from sample to sample "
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
