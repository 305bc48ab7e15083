"""Ongoing EEG for the simulated patient: made up, or borrowed from a real recording."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy  # It loads `signal` on first use, which spares a second in each process that makes no EEG.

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
SENSOR_NOISE = 0.12
"""µV/√Hz."""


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

    def sources(n_sources: int, microvolts: float) -> np.ndarray:
        widths = rng.uniform(0.15, 0.7, n_sources)
        places = rng.uniform(-0.9, 0.9, (n_sources, 2))
        maps = np.array([w * patch(positions, x, y, w) for (x, y), w in zip(places, widths, strict=True)])
        return maps * microvolts / np.sqrt((maps**2).sum(axis=0).mean())

    def band(low: float, high: float) -> np.ndarray:
        return scipy.signal.butter(2, (low, high), "bandpass", fs=sfreq, output="sos")

    # Poles and zeros that alternate at equal ratios give power that falls as 1/f between them.
    poles = -2 * np.pi * np.array([0.25, 2.5, 25.0])
    pink = scipy.signal.zpk2sos(*scipy.signal.bilinear_zpk(poles[:2] * 10**0.5, poles, 1, sfreq))
    sideways = patch(positions, -0.7, 0.8, 0.35) - patch(positions, 0.7, 0.8, 0.35)
    processes = {
        "cortex": (pink, sources(64, 10)),
        "slow waves": (band(0.1, 0.8), sources(24, 11)),
        "theta": (band(4, 7), sources(12, 7)),
        "alpha": (band(9, 11), 9 * np.array([patch(positions, x, -0.7, 0.4) for x in (-0.35, 0, 0.35)])),
        "eyes": (band(0.05, 0.8), 20 * np.array([sideways, patch(positions, 0, 1.15, 0.45)])),
        "electrodes": (band(0.05, 0.4), np.diag(4 * rng.lognormal(0, 0.4, n_channels))),
    }
    times = np.arange(n_samples) / sfreq
    hum = np.outer(np.sin(2 * np.pi * 50 * times), rng.lognormal(0.3, 0.4, n_channels))

    rng = np.random.default_rng(noise)
    streams = [_waxing_and_waning(rng, sos, maps, n_samples) for sos, maps in processes.values()]
    blink_tail = 0.0
    while True:
        second = hum + blink_tail + sum(map(next, streams))
        second += SENSOR_NOISE * np.sqrt(sfreq / 2) * rng.standard_normal(second.shape, dtype=np.float32)
        blink_tail = 0.0
        if rng.random() < BLINKS_PER_SECOND:
            start, size = rng.random(), rng.uniform(0.6, 1.3)
            second += size * blink(positions, times - start)
            blink_tail = size * blink(positions, times + 1 - start)
        yield second


def _waxing_and_waning(
    rng: np.random.Generator, sos: np.ndarray, maps: np.ndarray, n_samples: int
) -> Iterator[np.ndarray]:
    """A source of filtered Gaussian noise for each map, their variance wandering around 1 over seconds."""
    state = np.zeros((len(sos), len(maps), 2))
    maps = maps / np.linalg.norm(scipy.signal.sosfilt(sos, scipy.signal.unit_impulse(60 * n_samples)))
    vigour = 0.0
    while True:
        white = rng.standard_normal((len(maps), n_samples), dtype=np.float32)
        filtered, state = scipy.signal.sosfilt(sos, white, zi=state)
        before, vigour = vigour, 0.9 * vigour + rng.normal(0, 0.1)
        yield np.exp(np.linspace(before, vigour, n_samples))[:, None] * (filtered.T @ maps)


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
