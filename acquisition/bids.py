"""Writes runs into a BIDS data set, with nothing in them that tells who, where or when."""

import json
import logging
import math
import re
from collections.abc import Collection, Sequence
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import mne
import mne_bids
import numpy as np
import pandas as pd
import pybv

from .base import SIMULATED, Recording
from .feed import Chunk, Event, Montage
from .tables import write_table

log = logging.getLogger(__name__)

_FIRST_COLUMNS = ["onset", "duration", "trial_type", "snr_db", "block"]
_FIXED_WORDS = re.compile(
    r"trial_type|marker|status|fault|phase|response|left|task|probe|(.*_)?answer|t[12](_.*)?"
)
"""Text columns whose words come from Limen or from a protocol. Any other might hold what someone typed."""
_COLUMNS = {
    "trial_type": {"Description": "The target sound, or noise for a trial without one."},
    "snr_db": {
        "Description": "The target's level relative to the noise; n/a for noise alone.",
        "Units": "dB",
    },
    "block": {"Description": "The block of trials."},
    "fault": {"Description": "Why the trial cannot be scored, whatever its EEG shows."},
    "score": {"Description": "The decoder's output, in standard deviations of noise-only trials."},
    "log_bf": {"Description": "The EEG's own evidence for the high state over the low, in nats."},
    "p_high": {"Description": "The posterior probability of the high state, given the level too."},
    "status": {"Description": "scored, or the reason why not."},
    "feedback": {"Description": "The value shown in neurofeedback, from 0 to 1."},
    "correct": {"Description": "1 if the answer was right, 0 if not."},
    "audibility": {"Description": "The listener's rating, from 0 (not heard) to 10."},
}
_README = """EEG responses to faint sounds in noise, exported by Limen.

Limen is a research instrument, not validated in patients. Its scores do not tell whether anyone is aware.

Host names, dates and free text were left out. Sessions are numbered in the order in which they were exported,
and within one export by date. Coded EEG is still personal health data.

Gaps are closed up, and each is marked by a New Segment in the run's .vmrk file. Onsets refer to the sound.
A run whose EEG was simulated says so in its _eeg.json.
"""


def label(text: str) -> str:
    """A study code or a task's name as a BIDS label, which has only letters and digits."""
    cleaned = re.sub(r"[^A-Za-z0-9]", "", text)
    if not cleaned:
        raise ValueError(f"{text!r} has no letter or digit, so it cannot be a BIDS label.")
    return cleaned


def write_run(
    recording: Recording,
    root: Path,
    *,
    subject: str,
    task: str,
    session: str | None = None,
    run: int | None = None,
    columns: pd.DataFrame | None = None,
    bad: Collection[str] = (),
    sidecar: dict[str, str] | None = None,
) -> Path:
    """Add one recording to the data set at `root`, as BrainVision, and return its header's path.

    `columns` has a row for each of the recording's events, and is added to their table. `bad` names the
    channels to mark, and `sidecar` is added to the run's JSON. A run that is already there is refused.
    """
    path = mne_bids.BIDSPath(
        label(subject),
        session,
        label(task),
        run=run,
        root=root,
        datatype="eeg",
        suffix="eeg",
        extension=".vhdr",
    )
    if path.fpath.exists():
        raise FileExistsError(f"{path.fpath} exists, and is not overwritten. Export to another folder.")
    if not (root / "dataset_description.json").exists():
        _describe_data_set(root)
    readme = (root / "README").read_bytes() if (root / "README").exists() else _README.encode()
    montage = recording.montage
    with TemporaryDirectory(dir=root, prefix=".") as scratch:
        samples = Path(scratch, "samples")
        events, segments, n_samples = _write_samples(recording, samples)
        table = _event_table(events, columns, montage.sfreq)
        # mne-bids describes a run of one sample. Given the EEG, it would hold six copies in memory.
        info = mne.create_info(list(montage.names), montage.sfreq, "eeg")
        info["bads"] = [name for name in montage.names if name in bad]
        stub = mne.io.RawArray(np.zeros((len(montage.names), 1)), info, verbose="error")
        mne_bids.write_raw_bids(stub, path, format="BrainVision", allow_preload=True, verbose="error")
        _write_header(path.fpath, montage, segments)
        samples.replace(path.fpath.with_suffix(".eeg"))
    (root / "README").write_bytes(readme)
    duration = (n_samples - 1) / montage.sfreq
    # mne-bids takes the file's format for the make of the amplifier.
    entries = {"Manufacturer": "n/a", "RecordingDuration": duration, **(sidecar or {})}
    if montage.simulated:
        entries["SubjectArtefactDescription"] = "Simulated: no person's EEG."
    mne_bids.update_sidecar_json(path.copy().update(extension=".json"), entries, verbose="error")
    if len(table):
        write_table(table, path.copy().update(suffix="events", extension=".tsv").fpath)
        other = {"Description": "A field of Limen's trial record, or of the listener's answer."}
        described = {name: _COLUMNS.get(name, other) for name in table.columns[2:]}
        described_in = path.copy().update(suffix="events", extension=".json").fpath
        described_in.write_text(json.dumps(described, indent=2), encoding="utf-8")
    return path.fpath


def _event_table(events: Sequence[Event], columns: pd.DataFrame | None, sfreq: float) -> pd.DataFrame:
    table = pd.DataFrame([event.record() | {"onset": event.sample / sfreq} for event in events])
    if columns is not None:
        table = table.assign(**{name: columns[name].to_numpy() for name in columns if name not in table})
    if table.empty:
        return table
    # A trigger without a record is no known trial, and a trial without EEG has no onset in the file.
    known = np.array(
        [not math.isnan(e.sample) and (e.trial_type == "noise") == math.isnan(e.snr_db) for e in events]
    )
    if not known.all():
        log.warning("Left out %d trial(s) without EEG or without a level.", np.count_nonzero(~known))
    table = table[known].drop(columns=["kind", "recording"], errors="ignore").infer_objects()
    for name in table.columns:
        cells = table[name].dropna()
        if len(cells) and cells.map(lambda cell: isinstance(cell, bool)).all():
            table[name] = table[name].astype("Int8")
    text = table.dropna(axis="columns", how="all").select_dtypes(exclude="number").columns
    if typed := [name for name in text if not _FIXED_WORDS.fullmatch(name)]:
        log.warning("Left out the column(s) %s, which might hold free text.", ", ".join(typed))
    rest = [name for name in table if name not in _FIRST_COLUMNS + typed and table[name].notna().any()]
    return table.loc[:, _FIRST_COLUMNS + rest]


def _describe_data_set(root: Path) -> None:
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    mne_bids.make_dataset_description(
        path=root,
        name="EEG responses to faint sounds in noise",
        generated_by=[{"Name": "Limen", "Version": version("limen")}],
        verbose="error",
    )


def _write_samples(recording: Recording, path: Path) -> tuple[list[Event], list[int], int]:
    """Write the EEG chunk by chunk. Returns the trials, the first sample of each segment, and the length."""
    events, segments, n_samples = [], [0], 0
    with path.open("wb") as file:
        for item in recording.items():
            if isinstance(item, Chunk):
                file.write(item.data.astype("<f4", order="C").data)
                segments += [item.start] * item.after_gap
                n_samples += len(item.data)
            elif isinstance(item, Event):
                events.append(item)
    return events, segments, n_samples


def _write_header(header: Path, montage: Montage, segments: Sequence[int]) -> None:
    """BrainVision's header and marker files, for samples as `_write_samples` stores them."""
    pybv.write_brainvision(
        data=np.zeros((len(montage.names), 1)),
        sfreq=montage.sfreq,
        ch_names=list(montage.names),
        fname_base=header.stem,
        folder_out=header.parent,
        overwrite=True,
        resolution=1.0,
        unit="µV",
        fmt="binary_float32",
    )
    marks = [f"New Segment,,{start + 1},1,0" for start in segments]
    marks += [f"Comment,{SIMULATED},1,1,0"] * montage.simulated
    with header.with_suffix(".vmrk").open("a", encoding="utf-8") as file:
        file.writelines(f"Mk{number}={mark}\n" for number, mark in enumerate(marks, 1))
