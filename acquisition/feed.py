"""What every source of EEG delivers, live or from a file: a montage, then chunks, events and notes."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Montage:
    """The EEG channels of a recording, without its trigger, counter and auxiliary channels."""

    names: tuple[str, ...]
    """Standard spellings such as `Fp1`, or `1`, `2`, … where the source names none."""
    sfreq: float
    """Nominal sampling rate, Hz."""
    named: bool = True
    simulated: bool = False


@dataclass(frozen=True)
class Chunk:
    """Consecutive samples. A chunk never spans a gap."""

    data: np.ndarray
    """µV, (n_samples, n_channels)."""
    start: int
    """Index of the first sample, counting the samples that were received."""
    time: float
    """Seconds from the recording's first sample to this chunk's, gaps included."""
    after_gap: bool = False
    """Whether samples were lost, or the clock was reset, just before this chunk."""


@dataclass(frozen=True)
class Event:
    """One trial. Events come in order, before their EEG or up to `MAX_EVENT_DELAY` after it."""

    onset: float
    """Seconds from the recording's first sample to the sound."""
    sample: float
    """The onset as a fractional index, counted like `Chunk.start`; NaN where there is no EEG."""
    duration: float
    trial_type: str
    snr_db: float
    """NaN for noise alone."""
    block: int
    fault: str | None = None
    """Why the trial cannot be scored, if that is known without looking at its EEG."""
    extra: dict[str, Any] = field(default_factory=dict)
    """Further columns of the events table, or further fields of the trial record."""


@dataclass(frozen=True)
class Note:
    """An entry of the session's log other than a trial record, or a marker that no table explains."""

    time: float
    """Seconds from the recording's first sample."""
    kind: str
    fields: dict[str, Any] = field(default_factory=dict)


Item = Chunk | Event | Note

MAX_EVENT_DELAY = 20.0
"""Seconds of EEG that may pass before the event that they belong to."""
