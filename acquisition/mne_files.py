"""Recordings in the formats that MNE reads: FIF, BrainVision, EDF, BDF, EEGLAB and others."""

import io
import math
import re
import warnings
from collections.abc import Iterator
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import mne
import numpy as np

from . import edf
from .base import SIMULATED, Grid, SampledRecording
from .channels import Layout, lay_out
from .feed import MARKER, NO_EEG, Event, Note
from .quality import check_unit
from .tables import Table
from .trial_tables import read_events
from .triggers import Codes, TriggerDecoder, marker_key
from .unnamed import Sorter

_ANY_BYTES = "latin1"
"""Told this encoding, MNE does not refuse a whole EDF file for one comment that is not UTF-8."""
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


def open_mne(path: Path, events: Table | None, codes: Codes | None) -> SampledRecording:
    raw, notices = _read_raw(path)
    is_edf = path.suffix.lower() in edf.SUFFIXES
    if skipped := edf.at_other_rates(raw) if is_edf else []:
        raw = _read_raw(path, exclude=skipped, exclude_after_unique=True)[0]
        notices.append(f"Skipped {', '.join(skipped)}, whose sampling rate is not the EEG's.")
    sfreq, n_samples = raw.info["sfreq"], int(raw.n_times)
    if n_samples < 2:
        raise ValueError(f"{path} has {n_samples} sample(s) of EEG. Was the recording started?")
    layout, sorted_out = _lay_out(raw, path)
    scale, assumed = edf.microvolt_factors(raw, layout.eeg) if is_edf else (np.full(len(layout.eeg), 1e6), [])
    first_second = _samples(raw, layout.eeg, 0, min(math.ceil(sfreq), n_samples), path).T
    scale, implausible = check_unit(first_second, scale, sfreq)
    notices += [*sorted_out, *([implausible] if implausible else assumed)]

    def read(start: int, stop: int) -> np.ndarray:
        return np.multiply(_samples(raw, layout.eeg, start, stop, path).T, scale, order="C")

    pauses, annotations = edf.read_pauses(path, sfreq) if is_edf else ({}, [])
    grid = Grid(sfreq, n_samples, pauses)
    markers, notes, breaks = _sort_annotations(annotations or _annotations(raw, is_edf), grid, sfreq)
    named = zip(layout.montage.names, layout.eeg, strict=True)
    if bad := [name for name, column in named if raw.ch_names[column] in raw.info["bads"]]:
        notes.insert(0, Note(0.0, "strike", {"names": bad}))
    # Converters often store each marker twice, as an annotation and on a trigger channel.
    annotated = {(np.rint(sample), marker_key(label)) for _, sample, label in markers}
    on_channels = (marker for marker in _triggers(raw, layout, path, skipped) if marker not in annotated)
    markers += [(grid.time_of(sample), sample, label) for sample, label in on_channels]
    trials, unexplained = _explain(markers, codes or {})
    if absent := sorted(set(codes or ()) - {marker_key(label) for _, _, label in markers}):
        notices.append(f"These markers of the codes table never occur: {', '.join(absent)}.")
    listed = read_events(events, grid.duration, sfreq, path.name) if events is not None else []
    found = [*trials, *map(grid.place, listed)]
    recording = SampledRecording(layout.montage, n_samples, read, found, notes + unexplained, breaks, pauses)
    recording.path, recording.notices = path, tuple(notices)
    if started := raw.info["meas_date"]:
        # Other formats hold the local time, which MNE marks as UTC.
        recording.started = (started if ".fif" in path.suffixes else started.replace(tzinfo=None)).isoformat()
    recording.other_channels = (*layout.others, *skipped)
    return recording


def _explain(markers: list[tuple[float, float, str]], codes: Codes) -> tuple[list[Event], list[Note]]:
    """The trials among markers given as (time, sample, label), and a note for each of the others."""
    trials: dict[tuple[float, str], Event] = {}
    notes = []
    for time, sample, label in sorted(markers):
        key, lost = marker_key(label), math.isnan(sample)
        if key in codes:
            # A marker that is there twice would make two trials of the same EEG.
            trials[time, key] = Event.of(codes[key], time, sample, NO_EEG if lost else None)
        else:
            notes.append(Note(time, MARKER, {"label": label} | ({} if lost else {"sample": sample})))
    return list(trials.values()), notes


def _lay_out(raw: mne.io.BaseRaw, path: Path) -> tuple[Layout, list[str]]:
    """Which channels are what, and a notice for each that only its values gave away."""
    types, sfreq = raw.get_channel_types(), raw.info["sfreq"]
    if "eeg" not in types:
        # That is what MNE calls the channels of an array when it is told no type.
        types = ["" if kind == "misc" else kind for kind in types]
    layout = lay_out(raw.ch_names, types, sfreq)
    if not layout.eeg:
        raise ValueError(f"{path} has no EEG channels, only {', '.join(layout.others)}.")
    sorter, start = Sorter(raw.ch_names, layout.eeg), 0
    while len(sorter.columns) and start < raw.n_times:
        # The first block is short, since it settles nearly every channel.
        stop = min(start + (_BLOCK if start else 2**10), raw.n_times)
        sorter.push(_samples(raw, tuple(sorter.columns), start, stop, path).T)
        start = stop
    types, notices = sorter.sort(types)
    simulated = raw.info["description"] == SIMULATED or f"Comment/{SIMULATED}" in raw.annotations.description
    return lay_out(raw.ch_names, types, sfreq, simulated), notices


def _read_raw(path: Path, **options: Any) -> tuple[mne.io.BaseRaw, list[str]]:
    suffix = path.suffix.lower()
    if suffix in _NOT_RECORDINGS:
        raise ValueError(f"{path} {_NOT_RECORDINGS[suffix]}")
    if suffix in _HEADERS and path.with_suffix(_HEADERS[suffix]).exists():
        path = path.with_suffix(_HEADERS[suffix])
    if suffix in edf.SUFFIXES:
        options["encoding"] = _ANY_BYTES
    # MNE tells of a short file only by a warning, and may print its warnings where results belong.
    with warnings.catch_warnings(record=True) as caught, redirect_stdout(io.StringIO()):
        warnings.simplefilter("always")
        try:
            raw = mne.io.read_raw(path, verbose="warning", **options)
        # A damaged file makes MNE's readers fail in every way, down to bare assertions.
        except Exception as error:
            raise ValueError(f"MNE cannot read {path}: {error or type(error).__name__}") from error
    cut_short = any(
        re.search("not match the file size|Invalid tag", str(warning.message)) for warning in caught
    )
    return raw, [f"The file was cut short; {raw.duration:.1f} s were recovered."] if cut_short else []


def _samples(raw: mne.io.BaseRaw, columns: tuple[int, ...], start: int, stop: int, path: Path) -> np.ndarray:
    try:
        return raw.get_data(list(columns), start, stop, verbose="error")
    except Exception as error:
        at = start / raw.info["sfreq"]
        raise ValueError(f"{path} is damaged or cut short after {at:.0f} s: {error}") from error


def _annotations(raw: mne.io.BaseRaw, is_edf: bool) -> list[tuple[float, float, str]]:
    found = raw.annotations
    labels = [str(label) for label in found.description]
    if is_edf:
        labels = [label.encode(_ANY_BYTES).decode(errors="replace") for label in labels]
    return list(zip((found.onset - raw.first_time).tolist(), found.duration.tolist(), labels, strict=True))


def _sort_annotations(
    annotations: list[tuple[float, float, str]], grid: Grid, sfreq: float
) -> tuple[list[tuple[float, float, str]], list[Note], list[int]]:
    """Markers as (time, sample, label), comments, and the samples at which the recording was interrupted."""
    markers, notes, breaks = [], [], []
    for onset, duration, label in annotations:
        sample = grid.sample_at(onset)
        # Formats keep onsets in single precision or in a few decimals, which blurs the sample that was meant.
        if abs(sample - np.rint(sample)) < 0.1:
            sample = round(sample)
            onset = grid.time_of(sample)
        if label.startswith("Comment/"):
            notes.append(Note(onset, "comment", {"text": label.removeprefix("Comment/")}))
        elif not _BREAK.fullmatch(label):
            markers.append((onset, sample, label))
        elif not math.isnan(sample):
            breaks.append(math.ceil(sample))
            if label.lower() == "bad_acq_skip":
                breaks.append(round(sample + duration * sfreq))
    return markers, notes, breaks


def _triggers(raw: mne.io.BaseRaw, layout: Layout, path: Path, skipped: list[str]) -> list[tuple[int, str]]:
    found = set()
    # Neuromag's files hold each line of the port as a channel, and the code that they make up as another.
    composite = [column for column in layout.triggers if raw.ch_names[column] in ("STI 014", "STI101")]
    for column in composite or layout.triggers:
        source, factor = _trigger_scale(raw, column, path, skipped)
        decoder = TriggerDecoder()
        for start, values in _blocks(source, column, path):
            found.update(decoder.push(np.rint(values * factor), start))
        found.update(decoder.interrupt())
    return [(sample, str(code)) for sample, code in found]


def _trigger_scale(
    raw: mne.io.BaseRaw, column: int, path: Path, skipped: list[str]
) -> tuple[mne.io.BaseRaw, float]:
    """Where to read a trigger channel, and the factor that gives its codes."""
    if raw.get_channel_types()[column] == "stim":
        if path.suffix.lower() not in edf.SUFFIXES or not np.median(next(_blocks(raw, column, path))[1]):
            return raw, 1.0
        # MNE gives the stored integers, as BioSemi means them. Converters scale them like any other channel.
        scaled = _read_raw(path, stim_channel=None, exclude=skipped, exclude_after_unique=True)[0]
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
