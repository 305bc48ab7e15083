"""The guided session: form, signal check, hearing check, search for the threshold, passive run, report."""

import json
import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path

from ....calibration.file import Calibration
from ....calibration.finding import Finding
from ....calibration.training import AtChance
from ....stimulus.schedule import hearing_block
from ...reports.bedside import Attempt, Signature, write_bedside_report
from ...reports.session import SessionSummary
from ..control.meter import Meter
from ..control.playlist import Block
from ..control.session import Session
from ..folder import CALIBRATION, FINDING, FORM, recordings_in, replacing
from ..results.summary import Results
from ..scripts import jobs
from ..scripts.script import Script, in_phase
from ..store.patients import PatientStore
from ..updates import Action, Step
from .form import Form
from .level_search import LevelSearch
from .signal_check import SECONDS, Verdict, check_signal

STEPS = (
    Step("form", "Form"),
    Step("signal", "Signal check"),
    Step("hearing", "Hearing check"),
    Step("calibration", "Calibration"),
    Step("passive", "Passive run"),
    Step("report", "Report"),
)


class Bedside(Script):
    """Each step logs where it stands, so that a resumed session goes on from there."""

    def __init__(self, session: Session, calibration: Calibration | None) -> None:
        super().__init__(session, calibration)
        self.finding: Finding | None = None
        self._steps = {step.key: step for step in STEPS}
        self._first_trials: dict[str, int] = {}
        """By step, the number of the trial with which its latest try began."""
        self._form: Form | None = None
        self._signature: Signature | None = None
        self._frozen: list[float | None] | None = None
        self._given = calibration is not None
        """Whether there is a calibration from elsewhere that the calibration step has yet to try."""
        self._started = self.setup.started
        self._store = None if self.setup.simulated else PatientStore(self.setup.patient)
        self._recall()
        session.before_resuming = self._check_after_pause

    def perform(self) -> None:
        played_out = self._steps["passive"].state == "done" or self._steps["report"].state != "to do"
        if played_out or (self.setup.folder / FINDING).exists():
            return
        self._take_form()
        self._remember_attempt()
        self._steps["signal"] = STEPS[1]
        self._guide("signal", self._start_and_check_signal)
        self._guide("hearing", self._check_hearing)
        self._guide("calibration", self._calibrate)
        if self._steps["calibration"].state == "done":
            self._guide("passive", self._listen)
        self._mark("report", "running")

    def conclude(self) -> Results:
        """Write the report, and again after each examination and signature until the operator leaves."""
        session = self.session
        if session.past.files and not self.complete and not session.playlist.onsets:
            raise ValueError(
                "Nothing was played, so the session has no finding yet and can be resumed again."
            )
        self._find()
        n_signatures = 0
        while True:
            last = session.unattended or session.leaving
            try:
                results = self.write()
            except OSError as error:
                if last:
                    raise
                session.show(alert=f"The report could not be saved: {error}. Make room, then press Repeat.")
                offered = ("form", "sign", "repeat")
            else:
                if last:
                    return replace(results, finding=self.finding)
                session.show(alert="", signed=n_signatures)
                offered = ("form", "sign")
            session.show(state="waiting", message="")
            match None if session.leaving else session.ask(*offered):
                case Action("form", form):
                    self._set_form(form)
                    if self._signature:
                        session.depart("The second examination was changed after the report was signed.")
                case Action("sign", signature):
                    self._signature = Signature(**signature, time=datetime.now().astimezone())
                    n_signatures += 1

    def write_report(self, path: Path, summary: SessionSummary) -> None:
        assert self._form is not None
        folder, signature = self.setup.folder, self._signature
        attempts = self._store.attempts() if self._store else []
        others = [attempt for attempt in attempts if attempt.started != self._started]
        steps = list(self._steps.values())
        write_bedside_report(path, summary, self._form, self.finding, steps, others, signature, self._started)
        self._remember_attempt()
        if self.finding:
            with replacing(folder / FINDING) as part:
                self.finding.save(part)
        signed = signature and asdict(signature) | {"time": signature.time.isoformat(timespec="seconds")}
        with replacing(folder / FORM) as part:
            part.write_text(json.dumps(self._form.to_json() | {"signature": signed}, indent=2), "utf-8")

    def _find(self) -> None:
        session = self.session
        self._mark("report", "running")
        if not len(session.history):
            self._mark("report", "failed", "No trial was played.")
            return
        session.show(message="Working out the finding")
        try:
            self.finding = session.work(jobs.find, recordings_in(self.setup.folder))
        except (OSError, ValueError) as error:
            session.fault = f"The analysis failed: {error}"
            session.depart(session.fault)
            self._mark("report", "failed", "There is no finding.", session.fault)
            return
        self._mark("report", "done", f"{self.finding.headline}\n\n{self.finding.explanation}")
        if self.calibration and self.finding.outcome == "two-state":
            # A full disk is told of when the report is written.
            with suppress(OSError):
                self.adopt(replace(self.calibration, two_states_shown=True))

    def _take_form(self) -> None:
        session = self.session
        if self._form:
            return
        if self.setup.simulated:
            session.show(form=Form(code=self.setup.patient or f"SIM-{self.setup.seed}", consent="simulated"))
        self._steps["form"] = replace(self._steps["form"], state="running")
        session.show(state="waiting", steps=tuple(self._steps.values()), current="form")
        while self._form is None:
            action = None if session.unattended else session.ask("form")
            form = action.value if action else session.progress.form
            assert form is not None
            session.show(form=form, alert=self._refusal(form))
            if not session.progress.alert:
                self._set_form(form)

    def _refusal(self, form: Form) -> str:
        if (form.consent == "simulated") != bool(self.setup.simulated):
            return "Choose the consent that was given. A simulated patient, and no one else, needs none."
        meter = Meter(self.setup.level, self._store, form.consent == "volunteer")
        return form.refusal or meter.refusal

    def _set_form(self, form: Form) -> None:
        self._form = form
        self.session.show(form=form)
        self._steps["form"] = replace(self._steps["form"], state="done", found=form.sedation_line)
        if self._store and self.setup.audible:
            self.session.meter.charge_to(self._store, form.consent == "volunteer")

    def _guide(self, key: str, step: Callable[[], Verdict]) -> None:
        """Run a step, say what it found, and repeat it for as long as the operator asks."""
        session = self.session
        while self._steps[key].state in ("to do", "running"):
            if self._steps[key].state == "to do":
                self._first_trials[key] = session.playlist.next_number
            self._mark(key, "running")
            session.show(state="running", alert="", message="")
            verdict = step()
            self._mark(key, "failed" if verdict.remedy else "done", verdict.found, verdict.remedy)
            if session.unattended and verdict.blocks:
                raise OSError(verdict.remedy)
            session.show(state="waiting", message="")
            offered = ("repeat",) if verdict.blocks else ("next", "repeat")
            action = None if session.unattended else session.ask(*offered, "strike")
            if action and action.name == "repeat":
                self._steps[key] = replace(self._steps[key], state="to do")
                if key != "signal":
                    session.depart(f"{self._steps[key].title} was repeated.")
            elif verdict.remedy:
                session.depart(f"{self._steps[key].title} failed, and the session went on. {verdict.found}")

    def _mark(self, key: str, state: str, found: str = "", remedy: str = "") -> None:
        step = self._steps[key] = replace(self._steps[key], state=state, found=found, remedy=remedy)
        self.session.show(steps=tuple(self._steps.values()), current=key)
        text = f"{step.title}: {found or 'started'}"
        self.session.log("step", text=text, step=asdict(step), first_trial=self._first_trials.get(key))

    def _start_and_check_signal(self) -> Verdict:
        assert self._form is not None
        try:
            self.session.show(message="Looking for the amplifier, the sound card and the trigger box")
            self.session.get_ready()
        except OSError as error:
            return Verdict("The equipment is not ready.", str(error), blocks=True)
        self.session.log("form", **self._form.to_json())
        verdict = self._check_signal()
        reminders = self.setup.cart.reminders if self.setup.cart else ()
        return replace(verdict, found=" ".join([verdict.found, *reminders]))

    def _check_after_pause(self) -> str:
        """An operator who went on with few channels is not held to their number again."""
        verdict = self._check_signal()
        return verdict.remedy if verdict.blocks or self._steps["signal"].state == "done" else ""

    def _check_signal(self) -> Verdict:
        session = self.session
        session.show(message=f"Checking the signal for {SECONDS:.0f} s")
        session.ask("strike", seconds=SECONDS)
        if session.crew.flowing:
            verdict = session.work(check_signal, session.crew.recordings[-1], session.progress.struck)
        else:
            verdict = Verdict("The EEG stopped during the check.", session.progress.alert, blocks=True)
        session.show(message="")
        return verdict

    def _check_hearing(self) -> Verdict:
        playlist, plan = self.session.playlist, self.protocol.hearing
        self.expect(plan.sounds + plan.noise - self._n_in_step)

        def next_block() -> Block | None:
            number, first = len(playlist.blocks) + 1, playlist.next_number
            block = hearing_block(self.protocol, number, first, self.setup.seed)
            return None if self._n_in_step else in_phase(block, "hearing")

        self.session.play(next_block)
        hearing = self.session.work(jobs.check_hearing, self.session.crew.recordings, self._first_trial)
        if hearing.detected:
            return Verdict(
                f"A response was found, largest at {hearing.latency * 1000:.0f} ms (p = {hearing.p:.2g})."
            )
        if hearing.reason:
            return Verdict("The test could not be made.", hearing.reason)
        return Verdict(
            f"No response to clear sounds was detected (p = {hearing.p:.2g}).",
            "Listen to each earphone, check that it sits in the ear and that the ear is clear, and repeat.",
        )

    def _calibrate(self) -> Verdict:
        session = self.session
        given, self._given = self._given and not self._n_searched, False
        if given:
            if not (problem := self.needs_check() and self.check_calibration()):
                self._frozen = self.protocol.trials.block_levels(self.threshold)
                return self._calibrated()
            session.depart(problem)
            # The check's trials are none of the search's.
            self._first_trials["calibration"] = session.playlist.next_number
            self._mark("calibration", "running")
        if self.calibration:
            self.discard_calibration()
        plan = LevelSearch(self, self._first_trial).run()
        if plan.problem:
            return Verdict("No threshold was found.", plan.problem)
        session.show(message="Fitting the calibration")
        try:
            self.adopt(session.work(jobs.calibrate, session.crew.recordings, self.setup.patient))
        except AtChance as error:
            return Verdict("The late response cannot be decoded.", str(error))
        self._frozen = plan.levels
        session.crew.score_with(self.setup.folder / CALIBRATION)
        return self._calibrated(f"{plan.reason}. ")

    def _calibrated(self, search: str = "") -> Verdict:
        assert self.calibration is not None
        self.session.log("frozen", levels=self._frozen)
        low, high = self.calibration.auc_interval
        return Verdict(
            f"{search}Held-out AUC {self.calibration.auc:.2f} (95% interval {low:.2f} to {high:.2f})."
        )

    def _listen(self) -> Verdict:
        """The search counts towards the protocol's trials, since the finding pools them all."""
        session, levels = self.session, self._frozen
        assert levels is not None
        n_trials = len(levels) * max(math.ceil(self.protocol.blocks - self._n_searched / len(levels)), 1)
        self.expect(n_trials - self._n_in_step)
        session.play(lambda: self.next_block(levels, "passive") if self._n_in_step < n_trials else None)
        trials = [t for t in session.history.trials if t.event.extra.get("trial", 0) >= self._first_trial]
        n_scored = sum(math.isfinite(trial.score) for trial in trials)
        found = f"{n_scored} of {len(trials)} trials were scored."
        return Verdict(found, "" if n_scored >= 0.75 * len(trials) else "Check the electrodes, and repeat.")

    @property
    def _first_trial(self) -> int:
        """Of the step in hand."""
        return self._first_trials[self.session.progress.current or ""]

    @property
    def _n_searched(self) -> int:
        blocks = self.session.playlist.blocks
        return sum(trial.extra.get("phase") == "calibration" for block in blocks for trial in block)

    @property
    def _n_in_step(self) -> int:
        """Trials played or queued since the step began."""
        return self.session.playlist.next_number - self._first_trial

    def _remember_attempt(self) -> None:
        """From the start, so that an attempt which ends badly is listed too."""
        form, finding = self._form, self.finding
        if self._store and form:
            outcome, figures = (finding.outcome, finding.to_json()) if finding else (None, None)
            crs_r, folder = form.before.total("CRS-R"), str(self.setup.folder.resolve())
            self._store.add_attempt(Attempt(self._started, outcome, figures, form.sedation, crs_r, folder))

    def _recall(self) -> None:
        """Take up what an earlier run logged. A failed step is repeated, unless the operator had gone on."""
        past, saved = self.session.past, self.setup.folder / FORM
        for header in past.entries("session")[:1]:
            self._started = datetime.fromisoformat(header["started"])
        for answers in past.entries("form"):
            self._set_form(Form.from_json(answers))
        if past.files and saved.exists():
            answers = json.loads(saved.read_text("utf-8"))
            self._set_form(Form.from_json({key: answers[key] for key in answers if key != "signature"}))
        latest = None
        for entry in past.entries("step"):
            if "step" in entry:
                step = Step(**entry["step"])
                self._steps[step.key], self._first_trials[step.key] = step, entry["first_trial"]
                latest = latest if step.key == "signal" else step
        if latest and latest.state == "failed" and not (self.setup.folder / FINDING).exists():
            self._steps[latest.key] = replace(latest, state="to do")
        for entry in past.entries("frozen"):
            self._frozen = entry["levels"]
        for entry in past.entries("strike"):
            self.session.show(struck=frozenset(entry["names"]))
