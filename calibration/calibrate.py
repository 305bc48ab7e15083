"""From recordings to a calibration file."""

import os
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from ..acquisition.channels import find_channels
from ..acquisition.recording import Recordings, as_recordings
from ..models.states import why_no_states
from .file import Calibration
from .training import train
from .trials import collect


def calibrate(
    recordings: Recordings,
    output: str | os.PathLike[str],
    *,
    patient: str | None = None,
    exclude: Iterable[str] = (),
    overwrite: bool = False,
) -> Calibration:
    """Fit a calibration to one person's recordings, without the channels in `exclude`, and write it.

    Raises `AtChance`, and writes nothing, if the decoder cannot tell sounds from noise alone.
    """
    recordings, output = as_recordings(recordings), Path(output)
    if output.is_dir():
        raise IsADirectoryError(f"{output} is a folder. Name a file, such as {output / 'calibration.npz'}.")
    if output.exists() and not overwrite:
        raise FileExistsError(f"{output} is already there. Choose another name, or pass --overwrite.")
    if output.exists() and any(r.path and output.samefile(r.path) for r in recordings):
        raise FileExistsError(f"{output} is one of the recordings. Choose another name for the calibration.")
    exclude = find_channels(exclude, (recording.montage for recording in recordings))
    calibration = train(collect(recordings, exclude), patient)
    # A session checks a calibration from another day, and that is the day of the EEG, not of the fit.
    for recording in recordings:
        with suppress(ValueError, OSError):
            recorded = datetime.fromisoformat(recording.started).astimezone()
            calibration = replace(calibration, created=min(calibration.created, recorded))
    output.parent.mkdir(parents=True, exist_ok=True)
    calibration.save(output)
    return calibration


def describe(calibration: Calibration) -> str:
    """What a calibration found, in a few lines for the operator."""
    data, states = calibration.data, calibration.states
    low, high = calibration.auc_interval
    lost = ", ".join(f"{reason}: {n}" for reason, n in Counter(data.status[~data.scored]).most_common())
    lines = ["Simulated data."] if data.montage.simulated else []
    lines += [
        f"Trials scored   {data.scored.sum()} of {len(data)}" + (f" ({lost})" if lost else ""),
        f"Channels        {len(data.montage.names)}",
        f"Held-out AUC    {calibration.auc:.2f} (95% interval {low:.2f} to {high:.2f})",
    ]
    if states is None:
        reason = why_no_states(data.snr_db[data.scored])
        lines.append(f"Two states were not fitted, as {reason}: trials will get a score, but no probability.")
    else:
        lines += [
            f"Threshold       {states.threshold:.1f} dB",
            f"Separation      d' = {states.separation:.2f} between the states at threshold",
            "The fit assumes two states. Whether there are two is a question for `limen assess`.",
        ]
    if data.scored.mean() < 0.75:
        lines.append(
            "Over a quarter of the trials were lost. Check the electrodes, and consider recording again."
        )
    return "\n".join(lines)
