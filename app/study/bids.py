"""The people and sessions of a BIDS folder."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ...acquisition.base import SampledRecording
from ...acquisition.channels import standard_name
from ...acquisition.mne_files import open_mne
from ...acquisition.tables import read_table, require_columns
from ...calibration.trials import TrialSet, collect
from .cleaning import clean
from .design import NOISE, PROBE_ANSWERS, Epochs

_RECORDINGS = (".vhdr", ".edf", ".bdf", ".set", ".fif")
_ANSWERS = {"correct": (0, 1), "audibility": (0, 10), "practice": (0, 1)}


@dataclass(frozen=True)
class BidsSession:
    task: str
    order: str
    runs: tuple[Path, ...]

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(sorted(file for run in self.runs for file in run.parent.glob(_beside(run, "*").name)))

    def read(self) -> tuple[Epochs, Callable[[], TrialSet]]:
        recordings = [_open(run) for run in self.runs]
        tables, n_blocks = [], 0
        for recording in recordings:
            table = _trials(recording)
            block = np.unique(table["block"], return_inverse=True)[1] + 1
            tables.append(table.assign(block=block + n_blocks))
            n_blocks += block.max()
        marked_bad = [_channels_where(run, "status", lambda status: status == "bad") for run in self.runs]
        return clean(recordings, tables, marked_bad), lambda: collect(recordings, set().union(*marked_bad))


def find_sessions(folder: Path) -> dict[str, list[BidsSession]]:
    """Each person's sessions. All the runs of one task are pooled, whichever day they are from."""
    runs = defaultdict(lambda: defaultdict(list))
    for pattern in ("sub-*/eeg/sub-*_eeg.*", "sub-*/ses-*/eeg/sub-*_eeg.*"):
        for path in folder.glob(pattern):
            task = re.search(r"_task-([^_]+)", path.name)
            if task and path.suffix.lower() in _RECORDINGS:
                runs[path.name.split("_")[0]][task[1].lower()].append(path)
    return {
        person: [
            BidsSession(task, min(map(_order, paths)), tuple(sorted(paths, key=natural_order)))
            for task, paths in sorted(tasks.items())
        ]
        for person, tasks in runs.items()
    }


def natural_order(name: object) -> str:
    """A key under which run-2 comes before run-10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(9), str(name))


def _beside(run: Path, suffix: str) -> Path:
    return run.with_name(f"{run.stem.removesuffix('eeg')}{suffix}")


def _order(run: Path) -> str:
    """The time of the recording if it is listed, then the session's number if it has one."""
    listed = ""
    for path in run.parents[1].glob("sub-*_scans.tsv"):
        scans = (
            read_table(path, text=["filename", "acq_time"]).reindex(columns=["filename", "acq_time"]).dropna()
        )
        listed = max(scans["acq_time"][scans["filename"] == f"eeg/{run.name}"], default="")
    number = re.search(r"_ses-[a-zA-Z]*(\d+)_", run.name)
    return f"{listed} {natural_order(number[1]) if number else ''}"


def _channels_where(run: Path, column: str, test: Callable[[str], bool]) -> set[str]:
    path = _beside(run, "channels.tsv")
    if not path.exists():
        return set()
    table = read_table(path, text=["name", column])
    require_columns(table, ["name"], path)
    rows = table.reindex(columns=["name", column]).dropna().to_numpy()
    return {standard_name(name) for name, value in rows if test(value.lower())}


def _open(run: Path) -> SampledRecording:
    """The run without its practice trials, and without channels that its table says are not EEG."""
    events = _beside(run, "events.tsv")
    if not events.exists():
        raise FileNotFoundError(f"{run.name} has no {events.name} beside it to list its trials.")
    recording = open_mne(run, events, None)
    others = _channels_where(run, "type", lambda kind: kind != "eeg")
    eeg = [name not in others for name in recording.montage.names]
    if sum(eeg) < 2:
        raise ValueError(f"{run.name} has fewer than two channels of type EEG. Check its channels.tsv.")
    real = [event for event in recording.events if event.extra.get("practice") != 1]
    if not real:
        raise ValueError(f"{events.name} lists only practice trials. Remove that run.")
    narrowed = replace(
        recording,
        montage=replace(recording.montage, names=tuple(np.compress(eeg, recording.montage.names).tolist())),
        read=recording.read if all(eeg) else lambda start, stop: recording.read(start, stop)[:, eeg],
        events=real,
    )
    narrowed.path, narrowed.notices = events, recording.notices
    return narrowed


def _trials(recording: SampledRecording) -> pd.DataFrame:
    events = recording.events
    table = pd.DataFrame([event.extra for event in events]).reindex(columns=[*_ANSWERS, "probe_answer"])
    for name, (lowest, highest) in _ANSWERS.items():
        values = pd.Series(pd.to_numeric(table[name], errors="coerce"), dtype=float)
        wrong = table[name].notna() & ~values.between(lowest, highest)
        _refuse(recording, table[name][wrong], f"a number from {lowest} to {highest}")
        table[name] = values
    answers = table["probe_answer"].map(lambda answer: str(answer).lower(), na_action="ignore").astype(object)
    _refuse(recording, answers[answers.notna() & ~answers.isin(PROBE_ANSWERS)], " or ".join(PROBE_ANSWERS))
    return table.drop(columns="practice").assign(
        probe_answer=answers,
        level=np.nan_to_num([event.snr_db for event in events], nan=NOISE, neginf=NOISE),
        block=[event.block for event in events],
    )


def _refuse(recording: SampledRecording, wrong: pd.Series, expected: str) -> None:
    if len(wrong):
        onset = recording.events[int(np.asarray(wrong.index)[0])].onset
        raise ValueError(
            f"{recording.path}: the trial at {onset:g} s has {wrong.name} {wrong.iloc[0]}. "
            f"Give {expected}, or n/a."
        )
