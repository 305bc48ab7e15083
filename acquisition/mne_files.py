"""Recordings in the formats that MNE reads: FIF, BrainVision, EDF, BDF, EEGLAB and others."""

import io
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path

import edfio
import mne
import numpy as np

from .base import SIMULATED, SampledRecording
from .channels import Layout, lay_out, microvolts_per
from .feed import MARKER, NO_EEG, Event, Note
from .trial_tables import read_events
from .triggers import Codes, TriggerDecoder, marker_key

_EDF = (".edf", ".bdf")
_BLOCK = 2**16
_BREAK = re.compile(r"new segment/.*|((bad|edge) )?boundary|bad_acq_skip", re.I)
_CONVERT = (
    "Limen reads XDF and the raw formats of MNE. Load it in Python, and save an mne.io.RawArray as FIF."
)
_NOT_RECORDINGS = {
    **dict.fromkeys((".csv", ".tsv"), f"is a table, which states no units or kinds of channel. {_CONVERT}"),
    ".mat": f"is a MATLAB file, whose variables follow no one layout. {_CONVERT}",
    **dict.fromkeys((".zip", ".tar", ".7z"), "is an archive. Unpack it, and name a recording inside."),
    **dict.fromkeys(
        (".md", ".json", ".html"), "is text, not a recording. Name an XDF, FIF, EDF or like file."
    ),
}
_HEADERS = {".eeg": ".vhdr", ".dat": ".vhdr", ".vmrk": ".vhdr", ".fdt": ".set"}


def open_mne(path: Path, events: Path | None, codes: Codes | None) -> SampledRecording:
    raw, notices = _read_raw(path)
    sfreq, n_samples = raw.info["sfreq"], int(raw.n_times)
    simulated = raw.info["description"] == SIMULATED or f"Comment/{SIMULATED}" in raw.annotations.description
    layout = lay_out(raw.ch_names, raw.get_channel_types(), sfreq, simulated)
    if not layout.eeg:
        raise ValueError(f"{path} has no EEG channels, only {', '.join(layout.others)}.")
    if n_samples < 2:
        raise ValueError(f"{path} has {n_samples} sample(s) of EEG. Was the recording started?")

    scale = np.full(len(layout.eeg), 1e6)
    if path.suffix.lower() in _EDF:
        _check_continuous(path)
        # MNE takes a channel with no unit, or with one that it does not know, to be in volts.
        units = [raw._orig_units.get(raw.ch_names[column], "") for column in layout.eeg]
        scale[[microvolts_per(unit) is None for unit in units]] = 1.0
        notices += ["Some channels give no unit; taking microvolts."] * bool((scale == 1).any())

    def read(start: int, stop: int) -> np.ndarray:
        return np.multiply(_samples(raw, layout.eeg, start, stop, path).T, scale, order="C")

    markers, notes, breaks = _annotations(raw)
    named = zip(layout.montage.names, layout.eeg, strict=True)
    if bad := [name for name, column in named if raw.ch_names[column] in raw.info["bads"]]:
        notes.insert(0, Note(0.0, "strike", {"names": bad}))
    # Converters often store each marker twice, as an annotation and on a trigger channel.
    annotated = {(round(sample), marker_key(label)) for sample, label in markers}
    markers += [marker for marker in _triggers(raw, layout, path) if marker not in annotated]
    trials = []
    for sample, label in sorted(markers):
        if codes and marker_key(label) in codes:
            trials.append(Event.of(codes[marker_key(label)], sample / sfreq, sample))
        else:
            notes.append(Note(sample / sfreq, MARKER, {"label": label, "sample": sample}))
    if events is not None:
        listed = read_events(events, (n_samples - 1) / sfreq, sfreq)
        trials = [_on_grid(event, sfreq, n_samples) for event in listed]
    recording = SampledRecording(layout.montage, n_samples, read, trials, notes, breaks)
    recording.path, recording.other_channels, recording.notices = path, layout.others, tuple(notices)
    return recording


def _read_raw(path: Path) -> tuple[mne.io.BaseRaw, list[str]]:
    suffix = path.suffix.lower()
    if suffix in _NOT_RECORDINGS:
        raise ValueError(f"{path} {_NOT_RECORDINGS[suffix]}")
    if suffix in _HEADERS and path.with_suffix(_HEADERS[suffix]).exists():
        path = path.with_suffix(_HEADERS[suffix])
    # MNE tells of a short file only by a warning, and may print its warnings where results belong.
    with warnings.catch_warnings(record=True) as caught, redirect_stdout(io.StringIO()):
        warnings.simplefilter("always")
        try:
            raw = mne.io.read_raw(path, verbose="warning")
        # A damaged file makes MNE's readers fail in every way, down to bare assertions.
        except Exception as error:
            raise ValueError(f"MNE cannot read {path}: {error or type(error).__name__}") from error
    cut_short = any(
        re.search("not match the file size|Invalid tag", str(warning.message)) for warning in caught
    )
    return raw, [f"The file was cut short; {raw.duration:.1f} s were recovered."] if cut_short else []


def _check_continuous(path: Path) -> None:
    """MNE would join the pieces of an interrupted EDF+ file, and so misplace every later marker."""
    with path.open("rb") as file:
        interrupted = file.read(197)[193:] == b"DF+D"
    read = edfio.read_bdf if path.suffix.lower() == ".bdf" else edfio.read_edf
    if interrupted and not read(path).is_continuous:
        raise ValueError(
            f"{path} is a discontinuous EDF+ file, whose pauses MNE would close up without a word. "
            "Split it into continuous files, for instance with EDFbrowser."
        )


def _samples(raw: mne.io.BaseRaw, columns: tuple[int, ...], start: int, stop: int, path: Path) -> np.ndarray:
    try:
        return raw.get_data(list(columns), start, stop, verbose="error")
    except Exception as error:
        at = start / raw.info["sfreq"]
        raise ValueError(f"{path} is damaged or cut short after {at:.0f} s: {error}") from error


def _annotations(raw: mne.io.BaseRaw) -> tuple[list[tuple[float, str]], list[Note], list[int]]:
    """Markers as (sample, label), comments, and the samples at which the recording was interrupted."""
    sfreq, found = raw.info["sfreq"], raw.annotations
    markers, notes, breaks = [], [], []
    for onset, duration, label in zip(
        found.onset - raw.first_time, found.duration, found.description, strict=True
    ):
        sample = float(onset * sfreq)
        # Formats keep onsets in single precision or in a few decimals, which blurs the sample that was meant.
        if abs(sample - round(sample)) < 0.1:
            sample = round(sample)
        if _BREAK.fullmatch(label):
            breaks.append(math.ceil(sample))
            if label.lower() == "bad_acq_skip":
                breaks.append(round(sample + duration * sfreq))
        elif label.startswith("Comment/"):
            notes.append(Note(float(onset), "comment", {"text": label.removeprefix("Comment/")}))
        else:
            markers.append((sample, str(label)))
    return markers, notes, breaks


def _triggers(raw: mne.io.BaseRaw, layout: Layout, path: Path) -> list[tuple[int, str]]:
    found = set()
    # Neuromag's files hold each line of the port as a channel, and the code that they make up as another.
    composite = [column for column in layout.triggers if raw.ch_names[column] in ("STI 014", "STI101")]
    for column in composite or layout.triggers:
        source, factor = _trigger_scale(raw, column, path)
        decoder = TriggerDecoder()
        for start, values in _blocks(source, column, path):
            found.update(decoder.push(np.rint(values * factor), start))
        found.update(decoder.interrupt())
    return [(sample, str(code)) for sample, code in found]


def _trigger_scale(raw: mne.io.BaseRaw, column: int, path: Path) -> tuple[mne.io.BaseRaw, float]:
    """Where to read a trigger channel, and the factor that gives its codes."""
    if raw.get_channel_types()[column] == "stim":
        if path.suffix.lower() not in _EDF or not np.median(next(_blocks(raw, column, path))[1]):
            return raw, 1.0
        # MNE gives the stored integers, as BioSemi means them. Converters scale them like any other channel.
        scaled = mne.io.read_raw(path, stim_channel=None, verbose="error")
        factor = _code_factor(scaled, column, path)
        rest = np.median(next(_blocks(scaled, column, path))[1]) * factor
        return (scaled, factor) if abs(rest) < 0.5 else (raw, 1.0)
    return raw, _code_factor(raw, column, path)


def _code_factor(raw: mne.io.BaseRaw, column: int, path: Path) -> float:
    """Codes on a channel that the file calls a voltage come scaled from µV to V."""
    return 1e6 if max(np.abs(values).max() for _, values in _blocks(raw, column, path)) < 0.5 else 1.0


def _blocks(raw: mne.io.BaseRaw, column: int, path: Path) -> Iterator[tuple[int, np.ndarray]]:
    for start in range(0, raw.n_times, _BLOCK):
        yield start, _samples(raw, (column,), start, min(start + _BLOCK, raw.n_times), path)[0]


def _on_grid(event: Event, sfreq: float, n_samples: int) -> Event:
    sample = round(event.onset * sfreq, 3)
    if 0 <= sample <= n_samples - 1:
        return replace(event, sample=sample)
    return replace(event, fault=event.fault or NO_EEG)
