"""Cutting low-rate epochs from a stream of chunks and events."""

import math
from bisect import bisect_right
from collections import deque
from dataclasses import dataclass

import numpy as np

from ..acquisition.feed import MAX_EVENT_DELAY, NO_EEG, Chunk, Event
from .filtering import STEP, WIDTH, first_tap, hann, n_taps, smooth

TIMES = np.round(0.01 + STEP * np.arange(-15, 24), 3)
"""Centres of an epoch's windows, in seconds from the onset. The last window ends at 0.99 s."""
BASELINE = slice(0, int((TIMES < 0).sum()))
LATE = slice(int((TIMES < 0.25).sum()), len(TIMES))
"""The only samples that count as a response. Earlier ones follow loudness, with or without access."""

GAP = "gap in the EEG"
TOO_EARLY = "too near the start of the recording"
CUT_SHORT = "the recording ended"
TOO_LATE = "the trigger came too late"

_ABSURD = 1e12
"""µV. Infinities and the like would overflow the sums of squares."""


class Buffer:
    """The latest chunks, as far back as an event may still reach."""

    def __init__(self, sfreq: float) -> None:
        self.stop = 0
        """One past the last sample received."""
        self._keep = math.ceil((MAX_EVENT_DELAY + TIMES[-1] - TIMES[0] + 2 * WIDTH) * sfreq)
        self._chunks: list[Chunk] = []
        self._starts: list[int] = []

    @property
    def start(self) -> int:
        return self._starts[0] if self._starts else 0

    def append(self, chunk: Chunk) -> None:
        if self.stop - self.start > 1.5 * self._keep:
            stale = bisect_right(self._starts, self.stop - self._keep) - 1
            del self._chunks[:stale], self._starts[:stale]
        if len(chunk.data):
            self._chunks.append(chunk)
            self._starts.append(chunk.start)
            self.stop = chunk.start + len(chunk.data)

    def has_gap(self, start: int, stop: int) -> bool:
        """Whether samples were lost between any two of the samples [start, stop)."""
        return any(chunk.after_gap for chunk in self._holding(start, stop)[1:])

    def read(self, start: int, stop: int) -> np.ndarray:
        """The samples [start, stop), with NaN for any that is no voltage."""
        parts = [c.data[max(start - c.start, 0) : stop - c.start] for c in self._holding(start, stop)]
        data = np.concatenate(parts, dtype=np.float64)
        if not (data.min() > -_ABSURD and data.max() < _ABSURD):
            data[~(np.abs(data) < _ABSURD)] = np.nan
        return data

    def _holding(self, start: int, stop: int) -> list[Chunk]:
        return self._chunks[bisect_right(self._starts, start) - 1 : bisect_right(self._starts, stop - 1)]


@dataclass
class Epoch:
    """One trial on its way through the cutter."""

    event: Event
    fault: str | None = None
    """Why there will be no data."""
    data: np.ndarray | None = None
    """µV less the baseline's mean, (n_times, n_channels). The last row is zero until the epoch is `done`."""
    done: bool = False


class Cutter:
    """Gives one epoch for each event, in order.

    An epoch is cut in two stages, always the same two, so that a scorer can do nearly all its work while the
    last window is still filling.
    """

    def __init__(self, sfreq: float) -> None:
        self.buffer = Buffer(sfreq)
        self._sfreq = sfreq
        self._waiting: deque[Epoch] = deque()
        self._due = 0
        self._last_window = (0, np.empty(0), np.empty(0))

    def push(self, item: Chunk | Event) -> None:
        if isinstance(item, Chunk):
            self.buffer.append(item)
        else:
            self._waiting.append(Epoch(item, item.fault))

    def advance(self) -> Epoch | None:
        """The oldest epoch, if it can be taken one stage further. Call this until it gives None."""
        if not self._waiting or self.buffer.stop < self._due:
            return None
        epoch = self._waiting[0]
        if epoch.data is not None:
            self._complete(epoch, epoch.data)
        elif not self._begin(epoch):
            return None
        if epoch.fault:
            epoch.data, epoch.done = None, True
        if epoch.done:
            self._waiting.popleft()
            self._due = 0
        return epoch

    def finish(self) -> list[Epoch]:
        """The epochs whose EEG will never come."""
        left = [Epoch(epoch.event, epoch.fault or CUT_SHORT, done=True) for epoch in self._waiting]
        self._waiting.clear()
        self._due = 0
        return left

    def _begin(self, epoch: Epoch) -> bool:
        """Cut all but the last row, or find a fault. False if that must wait for more samples."""
        if epoch.fault or not math.isfinite(epoch.event.sample):
            epoch.fault = epoch.fault or NO_EEG
            return True
        centres = epoch.event.sample + TIMES * self._sfreq
        start = first_tap(centres[0], self._sfreq)
        stop = first_tap(centres[-2], self._sfreq) + n_taps(self._sfreq)
        if start < self.buffer.start:
            epoch.fault = TOO_EARLY if start < 0 else TOO_LATE
        elif self.buffer.stop < stop:
            self._due = stop
            return False
        elif self.buffer.has_gap(start, stop):
            epoch.fault = GAP
        else:
            head = smooth(self.buffer.read(start, stop), start, centres[:-1], self._sfreq)
            baseline = head[BASELINE].mean(0)
            epoch.data = np.zeros((len(TIMES), head.shape[1]), np.float32)
            epoch.data[:-1] = head - baseline
            taps, weights = hann(centres[-1:], self._sfreq)
            self._last_window = (int(taps[0, 0]), weights[0], baseline)
            self._due = int(taps[0, -1]) + 1
        return True

    def _complete(self, epoch: Epoch, data: np.ndarray) -> None:
        start, weights, baseline = self._last_window
        if self.buffer.has_gap(start, self._due):
            epoch.fault = GAP
        else:
            data[-1] = weights @ self.buffer.read(start, self._due) - baseline
            epoch.done = True
