"""The two tables that tell the trials of a recording made elsewhere: events and codes."""

import logging
import math
from typing import Any

import numpy as np
import pandas as pd

from .feed import Event
from .tables import Table, name_of, numbers, read_table, require_columns
from .triggers import Codes, marker_key

log = logging.getLogger(__name__)

# No protocol leaves this many seconds between most of its trials; in ms or samples, every protocol does.
_LONGEST_USUAL_INTERVAL = 20.0


def read_events(
    table: Table, duration: float, sfreq: float, name: str = "", first_stamp: float = 0.0
) -> list[Event]:
    """The trials of an events table, by onset, for a recording of `duration` s. Their `sample` is NaN.

    Where a column `recording` holds the file's `name`, as after a resumed session, only those rows count.
    """
    frame, path = read_table(table, text=["trial_type"]), name_of(table)
    require_columns(frame, ["onset", "trial_type", "snr_db"], path)
    if "recording" in frame and (frame["recording"] == name).any():
        frame = frame.loc[frame["recording"] == name]
    onsets = numbers(frame, "onset", path)
    trials = _trials(frame.drop(columns="onset"), path)
    repeated = frame.index[frame["onset"].duplicated()]
    if len(repeated):
        raise ValueError(
            f"{path}, line {repeated[0]}: an earlier row has the same onset. Give each trial one row."
        )
    _check_seconds(np.sort(onsets), duration, sfreq, first_stamp, path)
    events = [Event.of(trial, float(onset), math.nan) for onset, trial in zip(onsets, trials, strict=True)]
    return sorted(events, key=lambda event: event.onset)


def read_codes(table: Table) -> Codes:
    """What each marker means, by `marker_key`."""
    frame, path = read_table(table, text=["marker", "trial_type"]), name_of(table)
    require_columns(frame, ["marker", "trial_type", "snr_db"], path)
    codes: Codes = {}
    trials = _trials(frame.drop(columns="marker"), path)
    for (line, marker), trial in zip(frame["marker"].items(), trials, strict=True):
        if pd.isna(marker):
            raise ValueError(f"{path}, line {line}: marker is missing. Fill it in, or remove the row.")
        trial["marker"] = marker_key(marker)
        if codes.setdefault(trial["marker"], trial) != trial:
            raise ValueError(f"{path}, line {line}: marker {marker!r} already has another meaning. Keep one.")
    return codes


def _trials(frame: pd.DataFrame, path: str) -> list[dict[str, Any]]:
    """Each row in the form of a trial record."""
    if frame.empty:
        raise ValueError(f"{path} lists no trials.")
    for name in ("snr_db", "duration", "block"):
        if name in frame:
            numbers(frame, name, path, allow_missing=name != "block" or frame[name].isna().all())
    trials = []
    # A trial record has a `kind` of its own.
    rows = frame.rename(columns={"kind": "given_kind"}).to_dict("records")
    for line, row in zip(frame.index, rows, strict=True):
        trial: dict[str, Any] = {str(name): None if pd.isna(cell) else cell for name, cell in row.items()}
        if trial["trial_type"] is None:
            raise ValueError(f"{path}, line {line}: trial_type is missing. Fill it in, or remove the row.")
        kind = trial["trial_type"] = trial["trial_type"].lower()
        if kind == "noise" and trial["snr_db"] is not None:
            raise ValueError(
                f"{path}, line {line}: noise alone has no level, but snr_db is {trial['snr_db']:g}. "
                "Write n/a there, or give the trial another trial_type."
            )
        if kind != "noise" and trial["snr_db"] is None:
            raise ValueError(
                f"{path}, line {line}: a trial of type {kind!r} has no snr_db. Give its level (any one "
                "number if all targets are alike), or call it noise if there was no target."
            )
        if (trial.get("block") or 0) % 1:
            raise ValueError(f"{path}, line {line}: block is {trial['block']:g}. Give a whole number.")
        trials.append(trial)
    return trials


def _check_seconds(onsets: np.ndarray, duration: float, sfreq: float, first_stamp: float, path: str) -> None:
    outside = np.count_nonzero((onsets < 0) | (onsets > duration))
    if not outside:
        return
    sparse = len(onsets) > 1 and np.median(np.diff(onsets)) > _LONGEST_USUAL_INTERVAL
    stamped = onsets[0] >= first_stamp and onsets[-1] <= first_stamp + duration
    if outside < len(onsets) and not (stamped or (sparse and onsets[-1] > 2 * duration)):
        log.warning("%s: %d of %d trials lie outside the recording.", path, outside, len(onsets))
        return
    rates = {"milliseconds": 1000.0, "samples": sfreq}
    units = [unit for unit, rate in rates.items() if sparse and onsets[-1] / rate <= duration]
    units = [f"time stamps, which start at {first_stamp:.3f} s"] if stamped else units
    cause = f"They look like {' or '.join(units)}." if units else "Is this the recording's own table?"
    raise ValueError(
        f"{path}: the onsets run from {onsets[0]:g} to {onsets[-1]:g}, but the recording lasts "
        f"{duration:.1f} s. {cause} Give onsets in seconds from the first sample."
    )
