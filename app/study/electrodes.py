"""Channels as MNE needs them, with their places on the template head."""

from collections.abc import Sequence
from functools import cache

import mne
import numpy as np

from ...acquisition.channels import scalp_positions


@cache
def _template() -> mne.channels.DigMontage:
    return mne.channels.make_standard_montage("fsaverage_1005")


def placed(channels: Sequence[str]) -> np.ndarray:
    """Which channels have a standard name, and so a known place."""
    return np.isfinite(scalp_positions(channels)[:, 0]) & np.isin(channels, _template().ch_names)


def make_info(channels: Sequence[str], sfreq: float) -> mne.Info:
    """For channels that are all `placed`."""
    return mne.create_info(list(channels), sfreq, "eeg").set_montage(_template())
