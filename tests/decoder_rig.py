"""A small made-up listener, whose EEG is a function of time and so can be sampled at any rate."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.signal import lfilter
from scipy.special import expit

from limen.acquisition.feed import Chunk, Event, Montage
from limen.acquisition.recording import from_arrays
from limen.calibration.scoring import make_scorer
from limen.decoder.trial import ScoredTrial

NAMES = ("Fp1", "Fp2", "F3", "F4", "C3", "C4", "P3", "P4", "O1", "O2", "Cz", "Pz")
LEVELS = (np.nan, -13.0, -11.0, -9.0, -7.0, -5.0)


@dataclass
class Sitting:
    data: np.ndarray
    montage: Montage
    events: list
    high: np.ndarray

    @property
    def recording(self):
        return from_arrays(self.data, self.montage, self.events)

    def changed(self, data):
        return replace(self, data=data)

    def on(self, columns):
        names = tuple(self.montage.names[column] for column in columns)
        return replace(self, data=self.data[:, columns], montage=replace(self.montage, names=names))


def sit(
    seed, n_trials=48, sfreq=128.0, n_channels=12, late=14.0, early=0.0, levels=LEVELS, soa=2.0, common=0.0
):
    head, rng = np.random.default_rng(0), np.random.default_rng(seed)
    n_sources = min(n_channels // 2, 16)
    mixing = head.normal(size=(n_sources, n_channels)) * 5 / np.sqrt(n_sources)
    onsets = 3 + np.cumsum(rng.uniform(0.9 * soa, 1.1 * soa, n_trials))
    snr_db = np.concatenate([rng.permutation(levels) for _ in range(n_trials // len(levels))])
    high = rng.random(n_trials) < np.nan_to_num(expit(snr_db + 9))
    grid = np.arange(0, onsets[-1] + 3, 0.02)
    sources = lfilter([1], [1, -0.9], rng.normal(size=(len(grid), n_sources)), axis=0)
    for onset, level, state in zip(onsets, snr_db, high, strict=True):
        near = slice(int(onset / 0.02), int(onset / 0.02) + 60)
        after = grid[near] - onset
        sources[near, 0] += late / 3 * state * np.exp(-0.5 * ((after - 0.5) / 0.08) ** 2)
        sources[near, 0] += common / 3 * np.exp(-0.5 * ((after - 0.4) / 0.05) ** 2)
        sources[near, 1] += early / 3 * np.isfinite(level) * np.exp(-0.5 * ((after - 0.11) / 0.02) ** 2)
    eeg = sources @ mixing + rng.normal(size=(len(grid), n_channels))
    data = CubicSpline(grid, eeg)(np.arange(0, grid[-1], 1 / sfreq))
    events = [
        Event(
            float(onset),
            float(onset * sfreq),
            0.2,
            "noise" if np.isnan(level) else "a",
            float(level),
            n // 24 + 1,
        )
        for n, (onset, level) in enumerate(zip(onsets, snr_db, strict=True))
    ]
    names = NAMES[:n_channels] if n_channels <= len(NAMES) else tuple(f"E{n}" for n in range(n_channels))
    return Sitting(data, Montage(names, sfreq), events, high)


def feed(sitting, cuts=(), delay=-1.0, gaps=()):
    """Items with the chunks cut at the given samples, and each event `delay` seconds after its onset."""
    sfreq, waiting = sitting.montage.sfreq, list(sitting.events)
    edges = sorted({0, *cuts, *gaps, len(sitting.data)})
    for start, stop in zip(edges, edges[1:], strict=False):  # noqa: RUF007
        while waiting and waiting[0].onset + delay < stop / sfreq:
            yield waiting.pop(0)
        yield Chunk(sitting.data[start:stop], start, start / sfreq, start in gaps)
    yield from waiting


def run(calibration, sitting, items=None):
    """The scored trials, and the scorer's notes."""
    scorer = make_scorer(calibration, sitting.montage)
    out = [result for item in items or feed(sitting) for result in scorer.push(item)] + scorer.finish()
    return [x for x in out if isinstance(x, ScoredTrial)], [x for x in out if not isinstance(x, ScoredTrial)]


def scores(calibration, sitting, items=None):
    return np.array([trial.score for trial in run(calibration, sitting, items)[0]])
