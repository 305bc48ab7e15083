"""Assessing one person's recordings, and writing the folder of results."""

from collections.abc import Iterable
from pathlib import Path

from ....acquisition.channels import find_channels
from ....acquisition.recording import Recordings, as_recordings
from ....calibration.finding import ALPHA, Finding, assess
from ....calibration.trials import collect
from ....models.comparison import MIN_ALPHA
from ...reports.finding import write_finding_report
from ..folder import new_folder
from .table import write_trials

_MOST_LOOKS = round(ALPHA / MIN_ALPHA)


def assess_recordings(
    recordings: Recordings,
    output: str | Path,
    exclude: Iterable[str] = (),
    looks: int = 1,
    overwrite: bool = False,
) -> Finding:
    """Pool the recordings' trials, and leave `finding.json`, `trials.tsv` and `report.html` in `output`.

    The recordings must be of one person with one placing of the cap, in the order in which they
    were made. `exclude` names channels to leave out. `looks` is the number of findings that will be
    made on this person's trials in all; they share the false-positive rate equally.
    """
    if not 1 <= looks <= _MOST_LOOKS:
        raise ValueError(f"The number of looks must be from 1 to {_MOST_LOOKS}, and is {looks}.")
    recordings = as_recordings(recordings)
    exclude = find_channels(exclude, (recording.montage for recording in recordings))
    folder = new_folder(Path(output), overwrite)
    finding = assess(collect(recordings, exclude), ALPHA / looks)
    finding.save(folder / "finding.json")
    write_trials(finding.trials, folder / "trials.tsv")
    source = ", ".join(recording.path.name if recording.path else "an array" for recording in recordings)
    write_finding_report(folder / "report.html", finding, source)
    return finding
