"""The last seconds of EEG: filtered for the eye, and raw for judging its quality."""

from collections import deque

import numpy as np
from scipy.signal import butter, sosfilt, sosfilt_zi, welch

from ...acquisition.feed import Chunk, Montage

SHOWN_SECONDS = 10.0
RAW_SECONDS = 4.0
HIGH_PASS, LOW_PASS = 0.5, 35.0
_SHOWN_RATE = 120.0
"""The least rate, in Hz, to which traces are thinned."""


class RecentEEG:
    """Chunks go in; what is older than the traces on the screen is forgotten."""

    def __init__(self, montage: Montage) -> None:
        self.sfreq = montage.sfreq
        self.low_pass = min(LOW_PASS, 0.4 * self.sfreq)
        self.now = 0.0
        """The recording's time just after the newest sample."""
        self._sos = np.vstack(
            [
                butter(1, HIGH_PASS, "highpass", fs=self.sfreq, output="sos"),
                butter(6, self.low_pass, fs=self.sfreq, output="sos"),
            ]
        )
        self._state: np.ndarray | None = None
        self._stride = max(1, int(self.sfreq // _SHOWN_RATE))
        self._pieces: deque[tuple[np.ndarray, np.ndarray]] = deque()
        self._raw: deque[Chunk] = deque()

    def push(self, chunk: Chunk) -> None:
        if not len(chunk.data):
            return
        data = np.nan_to_num(chunk.data, posinf=0, neginf=0)
        restarted = chunk.time < self.now - 1
        if restarted:
            self._pieces.clear()
        if chunk.after_gap or restarted or self._state is None:
            # Starting from the first sample's level keeps an amplifier's offset off the screen.
            self._state = sosfilt_zi(self._sos)[:, :, None] * data[0]
            self._raw.clear()
            self._pieces.append((np.array([chunk.time]), np.full_like(data[:1], np.nan, dtype=np.float32)))
        filtered, self._state = sosfilt(self._sos, data, axis=0, zi=self._state)
        kept = np.arange(-chunk.start % self._stride, len(data), self._stride)
        if len(kept):
            self._pieces.append((chunk.time + kept / self.sfreq, filtered[kept].astype(np.float32)))
        self._raw.append(chunk)
        self.now = chunk.time + len(data) / self.sfreq
        while len(self._pieces) > 1 and self._pieces[0][0][-1] < self.now - SHOWN_SECONDS:
            self._pieces.popleft()
        while len(self._raw) > 1 and self._raw[1].time <= self.now - RAW_SECONDS:
            self._raw.popleft()

    def shown(self, since: float) -> tuple[np.ndarray, np.ndarray]:
        """Times, (n,), and filtered µV, (n, n_channels), from just before `since`. A gap is a row of NaN."""
        pieces = []
        for piece in reversed(self._pieces):
            pieces.append(piece)
            if piece[0][0] < since:
                break
        if not pieces:
            return np.empty(0), np.empty((0, 0))
        times, data = (np.concatenate(part) for part in zip(*reversed(pieces), strict=True))
        first = max(0, int(np.searchsorted(times, since)) - 1)
        return times[first:], data[first:]

    def raw(self) -> np.ndarray | None:
        """Up to `RAW_SECONDS` of unbroken µV, (n, n_channels), or None if there is less than half of that."""
        if not self._raw or self.now - self._raw[0].time < RAW_SECONDS / 2:
            return None
        return np.concatenate([chunk.data for chunk in self._raw])[-round(RAW_SECONDS * self.sfreq) :]


def median_spectrum(raw: np.ndarray, sfreq: float) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies in steps of 1 Hz, and the median channel's power density at each, in µV²/Hz."""
    some = np.nan_to_num(raw[:, :: max(1, raw.shape[1] // 16)], posinf=0, neginf=0)
    frequencies, power = welch(some, sfreq, nperseg=min(round(sfreq), len(raw)), axis=0)
    return frequencies, np.median(power, axis=1)
