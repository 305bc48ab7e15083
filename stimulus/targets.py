"""The sounds to be detected. Each has an RMS of 1, ramps included, so that its gain is its level."""

from pathlib import Path

import numpy as np

DURATION = 0.2
RAMP = 0.03
LONGEST = 0.8
"""Seconds. A target must end before the response to it is scored."""

PITCH = 200.0
TONES = {"low": 1000.0, "high": 2236.1}

# Levels in dB of the first 15 harmonics of French /a/ and /ə/ in the MBROLA voice that Sergent et al. used.
# The voice itself may not be distributed, and near threshold only these levels decide audibility.
VOWELS = {
    "a": (-2, -9, -10, -10, -11, -25, -23, -28, -35, -40, -41, -41, -39, -34, -34),
    "e": (-4, -3, -12, -30, -28, -38, -32, -28, -36, -38, -41, -37, -35, -45, -53),
}
BUILT_IN = (*VOWELS, *TONES)


def target_name(target: str) -> str:
    """The `trial_type` of a built-in target or a WAV file."""
    return Path(target).stem


def make_target(target: str, sfreq: int) -> np.ndarray:
    """A built-in vowel or tone, or the WAV file at this path, (n_samples,)."""
    if target in TONES:
        return tone(TONES[target], sfreq)
    if target in VOWELS:
        return _vowel(VOWELS[target], sfreq)
    return _read_wav(Path(target), sfreq)


def raised_cosine(progress: np.ndarray) -> np.ndarray:
    """A gain that rises from 0 to 1 as `progress` does, and is flat outside."""
    return (1 - np.cos(np.pi * np.clip(progress, 0, 1))) / 2


def tone(frequency: float, sfreq: int, duration: float = DURATION) -> np.ndarray:
    times = np.arange(round(duration * sfreq)) / sfreq
    return _unit_rms(_ramped(np.sin(2 * np.pi * frequency * times), sfreq))


def _vowel(levels: tuple[int, ...], sfreq: int) -> np.ndarray:
    times = np.arange(round(DURATION * sfreq)) / sfreq
    harmonics = np.arange(1, len(levels) + 1)
    waves = np.sin(2 * np.pi * PITCH * np.outer(times, harmonics))
    return _unit_rms(_ramped(waves @ 10 ** (np.array(levels) / 20), sfreq))


def _read_wav(path: Path, sfreq: int) -> np.ndarray:
    import soundfile
    from scipy.signal import resample_poly

    try:
        data, rate = soundfile.read(path, always_2d=True)
    except soundfile.LibsndfileError as error:
        raise ValueError(f"{path} cannot be read as sound ({error.error_string}); save it as WAV") from None
    if len(data) / rate > LONGEST:
        raise ValueError(f"{path} lasts {len(data) / rate:.2f} s; cut it to at most {LONGEST} s")
    wave = data.mean(axis=1)
    if not (wave.any() and np.isfinite(wave).all()):
        raise ValueError(f"{path} is silent or holds invalid samples; export it again, in mono")
    return _unit_rms(resample_poly(wave, sfreq, rate))


def _ramped(wave: np.ndarray, sfreq: int) -> np.ndarray:
    rise = raised_cosine(np.arange(len(wave)) / (RAMP * sfreq))
    return wave * rise * rise[::-1]


def _unit_rms(wave: np.ndarray) -> np.ndarray:
    return wave / np.sqrt(np.mean(wave**2))
