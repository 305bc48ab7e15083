"""Ongoing EEG for the simulated patient: made up, or borrowed from a real recording."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import signal

from ...acquisition.channels import scalp_positions
from ...acquisition.feed import Chunk, Montage
from ...acquisition.recording import Recording

CAP = tuple(
    """Fp1 Fp2 AF7 AF3 AFz AF4 AF8 F7 F5 F3 F1 Fz F2 F4 F6 F8 FT9 FT7 FC5 FC3 FC1 FCz FC2 FC4 FC6 FT8 FT10
    T7 C5 C3 C1 Cz C2 C4 C6 T8 TP9 TP7 CP5 CP3 CP1 CPz CP2 CP4 CP6 TP8 TP10 P7 P5 P3 P1 Pz P2 P4 P6 P8
    PO7 PO3 POz PO4 PO8 O1 Oz O2""".split()  # noqa: SIM905
)
SFREQ = 500.0
SAMPLE_SECONDS = 60
BLINKS_PER_SECOND = 0.12
BLINK_UV = 110.0


@dataclass(frozen=True)
class Background:
    montage: Montage
    pieces: Iterator[np.ndarray]
    """Endless consecutive pieces of EEG, µV, (n_samples, n_channels)."""
    sample: np.ndarray
    """A stretch of the same kind of EEG, against which responses are sized."""


def patch(positions: np.ndarray, x: float, y: float, width: float) -> np.ndarray:
    """A Gaussian scalp map of peak 1, (n_channels,), on a head of radius 1 whose nose is at y = 1."""
    return np.nan_to_num(np.exp(-0.5 * ((positions - [x, y]) ** 2).sum(axis=1) / width**2))


def blink(positions: np.ndarray, times: np.ndarray) -> np.ndarray:
    """A blink that starts at time 0, µV, (n_times, n_channels)."""
    closing = np.clip(times, 0, None) / 0.11
    return BLINK_UV * np.outer(closing**3 * np.exp(3 * (1 - closing)), patch(positions, 0, 1.15, 0.45))


def synthetic(seed: int, sitting: int, names: tuple[str, ...], sfreq: float) -> Background:
    """Spatially correlated 1/f noise that waxes and wanes, with alpha, blinks, sensor noise and mains."""
    anatomy, positions = [seed, 2], scalp_positions(names)
    sample = itertools.islice(_seconds(anatomy, [*anatomy, 1], positions, sfreq), SAMPLE_SECONDS)
    pieces = _seconds(anatomy, [*anatomy, 2, sitting], positions, sfreq)
    return Background(Montage(names, sfreq, simulated=True), pieces, np.concatenate(list(sample)))


def _seconds(
    anatomy: list[int], noise: list[int], positions: np.ndarray, sfreq: float
) -> Iterator[np.ndarray]:
    """`anatomy` seeds where the sources lie, and `noise` what they do."""
    rng = np.random.default_rng(anatomy)
    n_channels, n_samples = len(positions), round(sfreq)
    positions = np.where(np.isnan(positions), rng.uniform(-0.7, 0.7, positions.shape), positions)
    widths = rng.uniform(0.15, 0.7, 96)
    maps = np.array([width * patch(positions, *rng.uniform(-0.9, 0.9, 2), width) for width in widths])
    maps *= 14 / np.sqrt((maps**2).sum(axis=0).mean())
    alpha_maps = 7 * np.array([patch(positions, x, -0.7, 0.4) for x in (-0.35, 0, 0.35)])
    mains = rng.lognormal(0.3, 0.4, n_channels)

    rng = np.random.default_rng(noise)
    # Poles and zeros that alternate at equal ratios give power that falls as 1/f between them.
    poles = np.array([0.25, 2.5, 25.0])
    pink = signal.zpk2sos(
        *signal.bilinear_zpk(-2 * np.pi * poles[:2] * 10**0.5, -2 * np.pi * poles, 1, sfreq)
    )
    cortex = _FilteredNoise(rng, pink, len(maps), n_samples)
    alpha = _FilteredNoise(rng, signal.butter(2, (9, 11), "bandpass", fs=sfreq, output="sos"), 3, n_samples)

    times = np.arange(n_samples) / sfreq
    hum = np.outer(np.sin(2 * np.pi * 50 * times), mains)
    vigour, blink_tail = 0.0, 0.0
    while True:
        before, vigour = vigour, 0.9 * vigour + rng.normal(0, 0.07)
        gain = np.exp(np.linspace(before, vigour, n_samples))[:, None]
        second = gain * (cortex.next() @ maps) + alpha.next() @ alpha_maps / gain + hum + blink_tail
        second += 2.0 * rng.standard_normal(second.shape, dtype=np.float32)
        blink_tail = 0.0
        if rng.random() < BLINKS_PER_SECOND:
            start, size = rng.random(), rng.uniform(0.6, 1.3)
            second += size * blink(positions, times - start)
            blink_tail = size * blink(positions, times + 1 - start)
        yield second


class _FilteredNoise:
    """Independent sources of filtered Gaussian noise of variance 1, continuous from piece to piece."""

    def __init__(self, rng: np.random.Generator, sos: np.ndarray, n_sources: int, n_samples: int) -> None:
        self._rng, self._sos, self._shape = rng, sos, (n_sources, n_samples)
        self._state = np.zeros((len(sos), n_sources, 2))
        self._scale = 1 / np.linalg.norm(signal.sosfilt(sos, signal.unit_impulse(20 * n_samples)))

    def next(self) -> np.ndarray:
        white = self._rng.standard_normal(self._shape, dtype=np.float32)
        filtered, self._state = signal.sosfilt(self._sos, white, zi=self._state)
        return self._scale * filtered.T


def borrowed(recording: Recording, seed: int, sitting: int) -> Background:
    """A real recording, looped, from a seeded starting point."""
    chunks = [item.data for item in recording.items() if isinstance(item, Chunk)]
    sfreq = recording.montage.sfreq
    if sum(map(len, chunks)) < SAMPLE_SECONDS * sfreq:
        raise ValueError(f"A background needs at least {SAMPLE_SECONDS} s of EEG. Use a longer recording.")
    data = np.concatenate(chunks)
    data = data - np.median(data, axis=0)
    sample = data[: round(600 * sfreq)]
    data = np.roll(data, -np.random.default_rng([seed, 2, sitting]).integers(len(data)), axis=0)
    pieces = itertools.cycle(np.array_split(data, int(len(data) / sfreq)))
    return Background(replace(recording.montage, simulated=True), pieces, sample)
