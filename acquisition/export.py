"""Session folders as a BIDS data set."""

import hashlib
import json
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

from .bids import label, write_run
from .feed import Chunk, Event, Note
from .tables import numbers, read_table, require_columns
from .xdf_files import XdfRecording

log = logging.getLogger(__name__)

_CHECKSUM = "SourceEEGChecksum"
_HASHED_ROWS = 16
"""One sample in so many tells recordings apart as well as all of them."""


@dataclass
class _Run:
    recording: XdfRecording
    onsets: list[float] = field(default_factory=list)
    struck: set[str] = field(default_factory=set)
    code: str | None = None
    checksum: str = ""
    columns: pd.DataFrame | None = None


def export(
    folders: Sequence[str | Path], root: str | Path, *, subject: str | None = None, task: str | None = None
) -> list[Path]:
    """Add sessions to the BIDS data set at `root`, which is made if need be. Returns the runs' paths.

    A session's subject is its study code, unless `subject` gives another label. Its task is `active` if the
    listener named and rated the sounds, `rsvp` for the attentional blink, and else `passive`. Nothing is
    written unless every session can be read, and none is in the data set already.
    """
    root, paths = Path(root), map(Path, folders)
    if root.exists() and any(root.iterdir()) and not (root / "dataset_description.json").exists():
        raise FileExistsError(f"{root} holds files but is no BIDS data set. Name another folder with -o.")
    sessions = sorted(
        ((_read_session(folder), folder) for folder in paths), key=lambda s: s[0][0].recording.started
    )
    _check_subjects(sessions, subject)
    _check_new(sessions, root)
    written = []
    for runs, folder in tqdm(sessions, unit="session", disable=None):
        person = label(subject or runs[0].code or f"x{runs[0].checksum[:8]}")
        if not (subject or runs[0].code):
            log.info("%s names no study code, so it becomes a subject of its own, sub-%s.", folder, person)
        taken = [int(path.name[4:]) for path in root.glob(f"sub-{person}/ses-*") if path.name[4:].isdecimal()]
        session = f"{max(taken, default=0) + 1:02d}"
        written += [
            write_run(
                run.recording,
                root,
                subject=person,
                session=session,
                task=task or _task(runs),
                run=number,
                columns=run.columns,
                bad=run.struck,
                sidecar={_CHECKSUM: run.checksum},
            )
            for number, run in enumerate(runs, 1)
        ]
    return written


def _read_session(folder: Path) -> list[_Run]:
    names = {
        path: re.fullmatch(r"recording(?:-(\d+))?\.xdf", path.name) for path in folder.glob("recording*.xdf")
    }
    paths = [path for _, path in sorted((int(name[1] or 1), path) for path, name in names.items() if name)]
    if not paths:
        raise FileNotFoundError(f"{folder} is no session folder: it holds no recording.xdf.")
    runs, problems = [], []
    for path in paths:
        try:
            runs.append(_read_run(path))
        except ValueError as error:
            problems.append(error)
    if not runs:
        raise problems[0]
    # A crash can leave a file without EEG, which should not bar the session's other files.
    for problem in problems:
        log.warning("Left out: %s", problem)
    _add_results(runs, folder / "trials.tsv", paths[0].name)
    runs[0].code = next((run.code for run in runs if run.code), None)
    return runs


def _read_run(path: Path) -> _Run:
    run, digest = _Run(XdfRecording(path, None, None, None)), hashlib.sha256()
    if not run.recording.montage.names:
        raise ValueError(f"{path} holds no EEG. Its answers are in trials.tsv.")
    for item in run.recording.items():
        if isinstance(item, Chunk):
            digest.update(item.data[-item.start % _HASHED_ROWS :: _HASHED_ROWS].tobytes())
        elif isinstance(item, Event):
            run.onsets.append(item.onset)
        elif isinstance(item, Note) and item.kind == "strike":
            # Each such entry holds all that are struck out, so a later one may take some back.
            run.struck = set(item.fields.get("names", ()))
        elif isinstance(item, Note) and item.kind in ("session", "form"):
            run.code = item.fields.get("patient") or item.fields.get("code") or run.code
    run.checksum = digest.hexdigest()[:16]
    return run


def _add_results(runs: list[_Run], path: Path, first_name: str) -> None:
    """Give each run the rows of trials.tsv that belong to its events."""
    if not path.exists():
        log.warning("%s is missing, so scores and answers are not exported.", path)
        return
    table = read_table(path, text=["trial_type", "recording"])
    require_columns(table, ["onset"], path)
    table["onset"] = numbers(table, "onset", path)
    files = table["recording"] if "recording" in table else pd.Series(first_name, index=table.index)
    for run in runs:
        rows = table.loc[files == (run.recording.path or path).name].drop_duplicates("onset")
        rows = rows.set_index("onset").sort_index()
        run.columns = rows = rows.reindex(np.array(run.onsets, float), method="nearest", tolerance=0.002)
        if missing := int(rows.isna().all(axis="columns").sum()):
            log.warning("%s has no row for %d trial(s), which get no score or answer.", path, missing)


def _task(runs: list[_Run]) -> str:
    names = {name for run in runs if run.columns is not None for name in run.columns}
    return "rsvp" if "lag" in names else "active" if {"correct", "audibility"} <= names else "passive"


def _check_subjects(sessions: list[tuple[list[_Run], Path]], subject: str | None) -> None:
    codes: dict[str, str] = {}
    for code in filter(None, (runs[0].code for runs, _ in sessions)):
        person = label(subject or code)
        if codes.setdefault(person.lower(), code) != code:
            raise ValueError(
                f"{code} and {codes[person.lower()]} would both become sub-{person}. "
                "Export one at a time, each with its own --subject."
            )


def _check_new(sessions: list[tuple[list[_Run], Path]], root: Path) -> None:
    """A session that is exported twice would count twice in a study."""
    seen = {json.loads(path.read_bytes()).get(_CHECKSUM): path for path in root.glob("sub-*/**/*_eeg.json")}
    for runs, folder in sessions:
        for run in runs:
            if run.checksum in seen:
                raise FileExistsError(f"The EEG of {folder} is already there, in {seen[run.checksum]}.")
            seen[run.checksum] = folder
