"""The files that a session or a replay leaves."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from ...calibration.file import Calibration
from ..reports.session import SessionSummary
from .history import History
from .table import trial_table

if TYPE_CHECKING:
    from ...calibration.finding import Finding


@dataclass(frozen=True)
class Results:
    folder: Path
    trials: pd.DataFrame
    """What `trials.tsv` holds."""
    calibration: Calibration | None
    finding: "Finding | None" = None


def history_table(history: History) -> pd.DataFrame:
    """With several recordings, a column names each trial's, and onsets count from that file's start."""
    tables = [trial_table(file.trials, file.notes) for file in history.files] or [trial_table([])]
    in_baseline = any(trial.event.extra.get("phase") == "baseline" for trial in history.trials[-1:])
    if in_baseline or history.entries("allocation"):
        # Neurofeedback has shown no value yet, or the values beside the scores would give a sealed arm away.
        tables = [table.assign(feedback=math.nan, rewarded=math.nan) for table in tables]
    if len(tables) == 1:
        return tables[0]
    named = [table.assign(recording=file.name) for table, file in zip(tables, history.files, strict=True)]
    return pd.concat([table for table in named if len(table)] or named[:1], ignore_index=True)


def summarise(
    history: History, calibration: Calibration | None, departures: Sequence[str] = ()
) -> SessionSummary:
    """All from the recordings, so that a replay reports what the session did."""
    assert history.montage is not None
    header = next(iter(history.entries("session")), {})
    stretches = history.entries("sound off")
    measured = any("noise_db" in entry for entry in history.entries("sound on"))
    return SessionSummary(
        title=header.get("title", "Replay"),
        source=", ".join(file.name for file in history.files),
        montage=history.montage,
        trials=history.trials,
        notes=history.notes,
        calibration=calibration,
        evoked=history.evoked,
        duration=history.duration,
        sound=header.get("sound", ""),
        sound_seconds=sum(entry["seconds"] for entry in stretches) if stretches else None,
        dose=sum(entry["dose"] for entry in stretches) if measured else None,
        protocol=header["title"] if header.get("protocol") else "",
        fingerprint=header.get("fingerprint") or "",
        seed=header["seed"] if header.get("protocol") else None,
        departures=[*(entry["text"] for entry in history.entries("departure")), *departures],
    )
