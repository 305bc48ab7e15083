"""Starting sessions: `run` a protocol, or `listen` while another program plays."""

import logging
import secrets
import shutil
import zlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from ...acquisition.trial_tables import read_codes
from ...calibration.calibrate import describe
from ...calibration.file import Calibration
from ...calibration.training import AtChance, train
from ...calibration.trials import collect
from ...stimulus.protocol import Protocol, load_protocol
from ...stimulus.triggers import NO_PORT
from ..simulation.patient import Patient
from ..simulation.recordings import Sitting
from .attend import OnTrial, Tapped, Terminal, finishing_on_signals, require_screen, show_window
from .bedside import Bedside
from .cart import Cart, checked_cart
from .folder import (
    CALIBRATION,
    FINDING,
    REPORT,
    clear_results,
    default_folder,
    new_folder,
    open_own,
    recordings_in,
)
from .form import check_code
from .history import History
from .meter import Meter
from .neurofeedback import Neurofeedback
from .patients import PatientStore
from .results import Results
from .running import RunningSession
from .scoring import check_owner, score_files
from .script import Listening, Script
from .setup import Setup
from .tasks import Blink, Experiment, Passive, Staircase

log = logging.getLogger(__name__)

SCRIPTS: dict[str, type[Script]] = {
    "bedside": Bedside,
    "passive": Passive,
    "neurofeedback": Neurofeedback,
    "experiment": Experiment,
    "staircase": Staircase,
    "rsvp": Blink,
}
"""By the protocol's kind. The other kinds need no more than `Script`."""
_NEED_CALIBRATION = ("passive", "neurofeedback")
_ONE_SITTING = timedelta(hours=8)
_WITHOUT_EEG = ("experiment", "staircase", "rsvp")


def run(
    protocol: str | Path | Protocol,
    output: str | Path | None = None,
    *,
    patient: str | None = None,
    volunteer: bool = False,
    calibration: str | Path | None = None,
    simulate: str | Patient | None = None,
    seed: int | None = None,
    trials: int | None = None,
    speed: float = 1.0,
    headless: bool = False,
    eeg: bool = True,
    device: str | None = None,
    port: str | None = None,
    audible: bool = False,
    stream: str | None = None,
    hosts: Sequence[str] = (),
    publish: bool = False,
    resume: bool = False,
    overwrite: bool = False,
    on_trial: OnTrial | None = None,
) -> Results:
    """Run a preset or a TOML protocol to its end, and leave the session's folder.

    The arguments are the options of `limen run`. `on_trial` is called with each trial as it is scored, in
    the caller's thread, where it cannot hold up the sound or the recording. A live session starts processes,
    so a script must call this under `if __name__ == "__main__":`.
    """
    name = protocol.kind if isinstance(protocol, Protocol) else Path(protocol).stem
    protocol = protocol if isinstance(protocol, Protocol) else load_protocol(protocol)
    patient = None if patient is None else check_code(patient)
    past = _recall(output, protocol, patient, bool(simulate)) if resume else History()
    if resume:
        seed = int(past.entries("session")[0]["seed"])
    elif seed is None:
        seed = simulate.seed if isinstance(simulate, Patient) else 0 if simulate else secrets.randbelow(2**31)
    simulated = Patient(simulate, seed) if isinstance(simulate, str) else simulate
    if simulated:
        sitting = zlib.crc32(f"{protocol.fingerprint()} {len(past.files)} {simulated.sitting}".encode())
        simulated = replace(simulated, sitting=sitting)
    setup = Setup(
        folder=Path(output or default_folder(name, patient)),
        protocol=protocol,
        simulated=simulated,
        patient=patient,
        volunteer=volunteer,
        calibration=Path(calibration) if calibration else None,
        seed=seed,
        max_trials=trials,
        speed=speed,
        headless=headless,
        eeg=eeg,
        stream=stream,
        hosts=tuple(hosts),
        publish=publish,
    )
    _check(setup, audible)
    setup = replace(setup, cart=_cart(setup, device, port, audible))
    return conduct(start(setup, past, overwrite), on_trial)


def listen(
    output: str | Path | None = None,
    *,
    calibration: str | Path | None = None,
    codes: str | Path | None = None,
    patient: str | None = None,
    headless: bool = False,
    stream: str | None = None,
    hosts: Sequence[str] = (),
    publish: bool = False,
    overwrite: bool = False,
    on_trial: OnTrial | None = None,
) -> Results:
    """Record and score a live stream until Ctrl-C, or until a file served by `limen stream` ends."""
    patient = None if patient is None else check_code(patient)
    if codes:
        read_codes(codes)
    if not headless:
        require_screen()
    setup = Setup(
        folder=Path(output or default_folder("listen", patient)),
        protocol=None,
        patient=patient,
        calibration=Path(calibration) if calibration else None,
        headless=headless,
        stream=stream,
        hosts=tuple(hosts),
        codes=Path(codes) if codes else None,
        publish=publish,
    )
    return conduct(start(setup, History(), overwrite), on_trial)


def start(setup: Setup, past: History | None = None, overwrite: bool = False) -> RunningSession:
    """Make the folder, put the calibration in it, and start the session."""
    past, folder, protocol = past or History(), setup.folder, setup.protocol
    if not past.files:
        _protect_recordings(setup, overwrite)
    own = folder / CALIBRATION
    given = own if past.files and own.exists() else setup.calibration
    calibration = Calibration.load(given) if given else None
    if calibration:
        _check_calibration(calibration, setup)
    new_folder(folder, overwrite or bool(past.files))
    if not past.files:
        clear_results(folder, recordings_too=True)
    if given and given.resolve() != own.resolve():
        shutil.copyfile(given, own)
    elif not given:
        own.unlink(missing_ok=True)
    if not calibration and protocol and protocol.kind in _NEED_CALIBRATION and setup.simulated:
        calibration = _calibrate_simulated(setup.simulated, setup.patient)
        calibration.save(own)
    script = SCRIPTS.get(protocol.kind, Script) if protocol else Listening
    return RunningSession(replace(setup, calibration=own if calibration else None), script, calibration, past)


def conduct(running: RunningSession, on_trial: OnTrial | None = None) -> Results:
    """Attend to a session until it has ended and everything is saved."""
    session, setup = running.session, running.session.setup
    driver = Tapped(running, on_trial) if on_trial else running
    with finishing_on_signals(driver):
        try:
            if setup.headless:
                Terminal(driver, setup.speed == 1, session.unattended).attend()
            else:
                show_window(driver)
        finally:
            try:
                results = running.results()
            finally:
                _remove_if_unused(setup.folder)
    log.info("Saved in %s. Open %s.", setup.folder, setup.folder / REPORT)
    if session.fault:
        raise OSError(f"The session ended early. {session.fault}")
    return results


def _protect_recordings(setup: Setup, overwrite: bool) -> None:
    """A person's EEG cannot be had again, so not even --overwrite replaces it."""
    recordings = recordings_in(setup.folder)
    real = any(not open_own(path).montage.simulated for path in recordings)
    if real or (recordings and not overwrite):
        resume = ", or go on with this one by adding --resume" if setup.protocol else ""
        replace_it = "" if real else " --overwrite replaces a simulated one."
        raise FileExistsError(
            f"{setup.folder} already holds a session. Name another folder with -o{resume}.{replace_it}"
        )


def _check(setup: Setup, audible: bool) -> None:
    """Refuse what cannot work, before anything is opened or written."""
    protocol = setup.protocol
    assert protocol is not None
    if setup.simulated:
        setup.simulated.listener()
    if setup.speed != 1 and (not setup.simulated or audible or setup.publish):
        raise ValueError("--speed needs --simulate, and goes with neither --audible nor --publish.")
    if not setup.eeg and protocol.kind not in _WITHOUT_EEG:
        raise ValueError(f"{protocol.title} needs EEG. Leave out --no-eeg.")
    if protocol.kind in _NEED_CALIBRATION and not (setup.calibration or setup.simulated or _has_own(setup)):
        raise ValueError(
            f"{protocol.title} needs a calibration. Make one with `limen run calibration`, "
            "and name it with --calibration."
        )
    if protocol.kind == "bedside" and not setup.simulated and (setup.headless or not setup.patient):
        raise ValueError(
            "A bedside session needs its window and a study code: limen run bedside --patient CODE"
        )
    if not setup.headless:
        require_screen()


def _has_own(setup: Setup) -> bool:
    return (setup.folder / CALIBRATION).exists() and bool(recordings_in(setup.folder))


def _cart(setup: Setup, device: str | None, port: str | None, audible: bool) -> Cart | None:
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


def _check_calibration(calibration: Calibration, setup: Setup) -> None:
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


def _calibrate_simulated(patient: Patient, code: str | None) -> Calibration:
    protocol = load_protocol("calibration")
    blocks = [protocol.trials.block_levels()] * protocol.blocks
    log.info("Calibrating the simulated patient on %d trials", sum(map(len, blocks)))
    recording = Sitting(replace(patient, sitting=0)).play(*blocks).recording
    try:
        calibration = train(collect([recording]), code)
    except AtChance as error:
        raise AtChance(f"The simulated {patient.kind!r} patient cannot be calibrated. {error}") from None
    log.info("%s", describe(calibration))
    return calibration


def _recall(output: str | Path | None, protocol: Protocol, patient: str | None, simulated: bool) -> History:
    if output is None or not (recordings := recordings_in(Path(output))):
        raise ValueError("--resume needs the folder of the session to go on with. Name it with -o.")
    if (Path(output) / FINDING).exists():
        raise ValueError(
            f"The session in {output} has its finding, and adding trials would be a second look at the "
            "same data. Start a new session."
        )
    past = History(score_files(recordings, None))
    header = next(iter(past.entries("session")), {})
    began = (header.get("fingerprint"), (header.get("patient") or "").upper(), bool(header.get("simulated")))
    if began != (protocol.fingerprint(), (patient or "").upper(), simulated):
        raise ValueError(
            f"The session in {output} ran {header.get('title', 'another protocol')} with "
            f"{'a simulated patient, ' if began[2] else ''}code {header.get('patient') or 'none'}. "
            "Resume it with the same command and an unchanged protocol, or start a new one."
        )
    age = datetime.now().astimezone() - datetime.fromisoformat(header["started"])
    if protocol.kind == "bedside" and age > _ONE_SITTING:
        raise ValueError(
            f"The session in {output} began on {header['started'][:10]}, too long ago for its cap to be "
            "still in place. Start a new one; `limen assess` gives the finding of what was recorded."
        )
    return past


def _remove_if_unused(folder: Path) -> None:
    """A session that never began leaves nothing in the way of the next try."""
    if not (folder / "recording.xdf").exists():
        (folder / CALIBRATION).unlink(missing_ok=True)
        with suppress(OSError):
            folder.rmdir()
