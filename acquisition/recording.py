"""Opening recordings: finished files, files that are still being written, and arrays."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from .base import Recording, SampledRecording
from .feed import Event, Montage
from .triggers import Codes

__all__ = ["Recording", "from_arrays", "open_recording"]

log = logging.getLogger(__name__)


def open_recording(
    path: Path | str,
    *,
    events: Path | str | None = None,
    codes: Path | str | None = None,
    stream: str | None = None,
) -> Recording:
    """Open an XDF file, or anything that MNE reads."""
    from .mne_files import open_mne

    path = Path(path)
    if not path.exists():
        raise FileNotFoundError(f"There is no recording {path}.")
    return open_mne(path, Path(events) if events else None, _read_codes(codes))


def from_arrays(data: np.ndarray, montage: Montage, events: Sequence[Event]) -> Recording:
    """A recording of `data`: µV, (n_samples, n_channels), without gaps."""
    if data.ndim != 2 or data.shape[1] != len(montage.names):
        raise ValueError(f"The data must have the shape (n_samples, {len(montage.names)}), not {data.shape}.")
    return SampledRecording(montage, len(data), lambda start, stop: data[start:stop].astype(float), events)


def _read_codes(path: Path | str | None) -> Codes | None:
    if path is None:
        return None
    from .trial_tables import read_codes

    return read_codes(path)
