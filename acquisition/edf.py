"""What MNE leaves out of EDF and BDF files, or would get wrong: units, mixed rates and pauses."""

import re
from collections import Counter
from pathlib import Path

import edfio
import mne
import numpy as np

from .channels import channel_kind, microvolts_per

SUFFIXES = (".edf", ".bdf")


def at_other_rates(raw: mne.io.BaseRaw) -> list[str]:
    """The channels that MNE would resample, or for whose sake it would resample the EEG, block by block."""
    extras = raw._raw_extras[0]
    channels = list(zip(raw.ch_names, raw.get_channel_types(), extras["n_samps"][extras["sel"]], strict=True))
    rates = Counter(rate for name, kind, rate in channels if channel_kind(name, kind) == "eeg")
    if not rates:
        return []
    usual = max(rates, key=lambda rate: (rates[rate], rate))
    return [name for name, kind, rate in channels if rate > usual or (rate < usual and kind != "stim")]


def microvolt_factors(raw: mne.io.BaseRaw, columns: tuple[int, ...]) -> tuple[np.ndarray, list[str]]:
    """What turns MNE's values into µV, and what had to be assumed.

    MNE knows only a few spellings of a unit, and takes any other channel to be in volts.
    """
    stated = [microvolts_per(raw._orig_units.get(raw.ch_names[column], "")) for column in columns]
    factors = np.array([factor or 1.0 for factor in stated]) / raw._raw_extras[0]["units"][list(columns)]
    return factors, ["Some channels give no unit; taking microvolts."] * (None in stated)


def read_pauses(path: Path, sfreq: float) -> tuple[dict[int, float], list[tuple[float, float, str]]]:
    """The seconds that are missing before each sample at which an interrupted EDF+ file goes on, and if there
    are any, its annotations as (onset, duration, text). MNE closes the pauses, and drops late annotations."""
    with path.open("rb") as file:
        if file.read(197)[193:] != b"DF+D":
            return {}, []
    try:
        edf = (edfio.read_bdf if path.suffix.lower() == ".bdf" else edfio.read_edf)(path)
        if edf.is_continuous:
            return {}, []
        # Each record's first annotation is its time.
        records = edf._timekeeping_signal.digital.reshape(edf.num_data_records, -1)
        onsets = np.array([float(re.split(b"[\x14\x15]", record.tobytes())[0]) for record in records])
        annotations = [(each.onset, each.duration or 0.0, each.text) for each in edf.annotations]
    except ValueError as error:
        raise ValueError(f"{path} is an EDF+ file with pauses, whose times are damaged: {error}") from error
    missing = np.diff(onsets) - edf.data_record_duration
    if missing.min() < -0.5 / sfreq:
        raise ValueError(f"{path} is damaged: its records overlap at {onsets[missing.argmin()]:g} s.")
    length = round(edf.data_record_duration * sfreq)
    paused = np.flatnonzero(missing > 0.5 / sfreq).tolist()
    return {(record + 1) * length: float(missing[record]) for record in paused}, annotations
