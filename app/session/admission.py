"""What must hold before a session starts or is resumed. All is refused before anything is written."""

import filecmp
import json
import logging
from datetime import datetime, timedelta
from pathlib import Path

from ...calibration.file import Calibration
from ...stimulus.protocol import Protocol
from ...stimulus.triggers import NO_PORT
from .attend import require_screen
from .cart.equipment import Cart, checked_cart
from .control.meter import Meter
from .folder import (
    CALIBRATION,
    FINDING,
    FORM,
    may_hold_eeg,
    open_own,
    recording_files,
    recordings_in,
    require_free,
)
from .results.history import History
from .results.scoring import check_owner, score_files
from .setup import Setup
from .store.patients import PatientStore

log = logging.getLogger(__name__)

NEED_CALIBRATION = ("passive", "neurofeedback")
_WITHOUT_EEG = ("experiment", "staircase", "rsvp")
_ONE_SITTING = timedelta(hours=8)


def protect_recordings(setup: Setup, overwrite: bool) -> None:
    """A person's EEG cannot be had again, so not even --overwrite replaces it."""
    require_free(setup.folder)
    recordings = recordings_in(setup.folder)
    real = any(not open_own(path).montage.simulated for path in recordings)
    real |= any(may_hold_eeg(path) for path in recording_files(setup.folder) if path not in recordings)
    if real or (recordings and not overwrite):
        resume = ", or go on with this one by adding --resume" if setup.protocol else ""
        replace_it = "" if real else " --overwrite replaces a simulated one."
        raise FileExistsError(
            f"{setup.folder} already holds a session. Name another folder with -o{resume}.{replace_it}"
        )


def check(setup: Setup, audible: bool) -> None:
    """Refuse options that cannot work together."""
    protocol = setup.protocol
    assert protocol is not None
    if setup.simulated:
        setup.simulated.listener()
    if setup.speed != 1 and (not setup.simulated or audible or setup.publish):
        raise ValueError("--speed needs --simulate, and goes with neither --audible nor --publish.")
    if not setup.eeg and protocol.kind not in _WITHOUT_EEG:
        raise ValueError(f"{protocol.title} needs EEG. Leave out --no-eeg.")
    if protocol.kind in NEED_CALIBRATION and not (setup.calibration or setup.simulated or _has_own(setup)):
        raise ValueError(
            f"{protocol.title} needs a calibration. Make one with `limen run calibration`, "
            "and name it with --calibration."
        )
    if protocol.kind == "calibration" and setup.calibration:
        raise ValueError(f"{protocol.title} makes a new calibration. Leave out --calibration.")
    if protocol.kind == "bedside" and not setup.simulated and (setup.headless or not setup.patient):
        raise ValueError(
            "A bedside session needs its window and a study code: limen run bedside --patient CODE"
        )
    if not setup.headless:
        require_screen(needed=protocol.kind == "bedside" and not setup.simulated)


def _has_own(setup: Setup) -> bool:
    return (setup.folder / CALIBRATION).exists() and bool(recordings_in(setup.folder))


def cart_for(setup: Setup, device: str | None, port: str | None, audible: bool) -> Cart | None:
    assert setup.protocol is not None
    if setup.simulated and not audible:
        return None
    cart = checked_cart(setup.protocol, device, port if setup.eeg and not setup.simulated else NO_PORT)
    for reminder in cart.reminders:
        log.info("%s", reminder)
    # A bedside session learns from its form whether the listener is a volunteer.
    if cart.device and not setup.simulated and setup.protocol.kind != "bedside":
        meter = Meter(cart.level, PatientStore(setup.patient), setup.volunteer)
        if meter.refusal:
            raise ValueError(meter.refusal)
    return cart


def check_calibration(calibration: Calibration, setup: Setup) -> None:
    check_owner(calibration, setup.patient)
    protocol = setup.protocol
    if protocol and not setup.simulated:
        if calibration.montage.simulated:
            raise ValueError("The calibration is a simulated patient's. Make one for this person.")
        if calibration.patient and not setup.patient:
            raise ValueError(
                f"The calibration is that of {calibration.patient}. If this is the same person, "
                f"add --patient {calibration.patient}; if not, make another."
            )
    if protocol and protocol.trials.relative and calibration.states is None:
        raise ValueError(
            f"{protocol.title} sets its levels by the threshold, and this calibration had too few levels "
            "to find one. Make one with `limen run calibration`."
        )


def recall(output: str | Path | None, protocol: Protocol, patient: str | None, simulated: bool) -> History:
    """What the session in `output` has recorded, if this command may go on with it."""
    if output is not None:
        require_free(Path(output))
    if output is None or not (recordings := recordings_in(Path(output))):
        raise ValueError("--resume needs the folder of the session to go on with. Name it with -o.")
    form = Path(output) / FORM
    if form.exists() and json.loads(form.read_text("utf-8"))["signature"]:
        raise ValueError(f"The report in {output} is signed, and stays as it is. Start a new session.")
    past = History(score_files(recordings, None))
    header = past.header
    began = (header.get("fingerprint"), (header.get("patient") or "").upper(), bool(header.get("simulated")))
    if began != (protocol.fingerprint(), (patient or "").upper(), simulated):
        raise ValueError(
            f"The session in {output} ran {header.get('title', 'another protocol')} with "
            f"{'a simulated patient, ' if began[2] else ''}code {header.get('patient') or 'none'}. "
            "Resume it with the same command and an unchanged protocol, or start a new one."
        )
    age = datetime.now().astimezone() - datetime.fromisoformat(header["started"])
    if (Path(output) / FINDING).exists():
        log.info(
            "This session has its finding, so only its report is opened. More trials would be a second look."
        )
    elif protocol.kind == "bedside" and age > _ONE_SITTING:
        raise ValueError(
            f"The session in {output} began on {header['started'][:10]}, too long ago for its cap to be "
            "still in place. Start a new one; `limen assess` gives the finding of what was recorded."
        )
    return past


def calibration_to_resume(setup: Setup, past: History) -> Path | None:
    """The folder's own, unless the session made that from part of its trials and will make a better one."""
    own, given = setup.folder / CALIBRATION, setup.calibration
    if not own.exists() or (setup.can_calibrate and not past.header.get("calibrated")):
        return given
    # A bedside session may have replaced the one that it was given.
    guided = setup.protocol is not None and setup.protocol.kind == "bedside"
    if given and not guided and not filecmp.cmp(given, own, shallow=False):
        raise ValueError(
            f"The session in {setup.folder} began with another calibration than {given}. "
            "Leave out --calibration, or start a new session."
        )
    return own
