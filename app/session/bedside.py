"""The guided session: form, signal check, hearing check, search for the threshold, passive run, report."""

import json
import math
from collections.abc import Callable
from dataclasses import asdict, replace
from datetime import datetime

from ...calibration.file import Calibration
from ...calibration.finding import Finding
from ...calibration.training import AtChance
from ...stimulus.schedule import hearing_block
from ..reports.bedside import Attempt, Signature, write_bedside_report
from ..reports.session import SessionSummary
from . import jobs
from .folder import CALIBRATION, FINDING, FORM, REPORT, recordings_in
from .form import Form
from .level_search import LevelSearch
from .meter import Meter
from .patients import PatientStore
from .playlist import Block
from .results import Results
from .script import Script, in_phase
from .session import Session
from .signal_check import SECONDS, Verdict, check_signal
from .updates import Step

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
        self._first_trial = 1
        self._form: Form | None = None
        self._signature: Signature | None = None
        self._frozen: list[float | None] | None = None
        self._started = datetime.now().astimezone()
        self._store = None if self.setup.simulated else PatientStore(self.setup.patient)
        self._recall()
        session.before_resuming = lambda: self._check_signal().remedy

    def perform(self) -> None:
        self._take_form()
        self._remember_attempt()
        self._guide("signal", self._start_and_check_signal)
        self._guide("hearing", self._check_hearing)
        self._guide("calibration", self._calibrate)
        if self._steps["calibration"].state == "done":
            self._guide("passive", self._listen)

    def conclude(self) -> Results:
        session, folder = self.session, self.setup.folder
        self._mark("report", "running")
        session.show(message="Working out the finding")
        if len(session.history):
            self.finding = session.work(jobs.find, recordings_in(folder))
            self.finding.save(folder / FINDING)
            if self.calibration and self.finding.outcome == "two-state":
                self.adopt(replace(self.calibration, two_states_shown=True))
            self._mark("report", "done", f"{self.finding.headline}\n\n{self.finding.explanation}")
        else:
            self._mark("report", "failed", "No trial was played.")
        results = self.write()
        session.show(state="waiting", message="")
        while (
            not session.unattended
            and not session.leaving
            and (action := session.ask("form", "sign", "finish"))
        ):
            if action.name == "form":
                self._set_form(action.value)
            elif action.name == "sign":
                self._signature = Signature(**action.value, time=datetime.now().astimezone())
            results = self.write()
            session.show(signed=session.progress.signed + (action.name == "sign"))
        return replace(results, finding=self.finding)

    def write_report(self, summary: SessionSummary) -> None:
        assert self._form is not None
        folder, signature = self.setup.folder, self._signature
        signed = signature and asdict(signature) | {"time": signature.time.isoformat(timespec="seconds")}
        (folder / FORM).write_text(
            json.dumps(self._form.to_json() | {"signature": signed}, indent=2), "utf-8"
        )
        attempts = self._store.attempts() if self._store else []
        earlier = [attempt for attempt in attempts if attempt.started != self._started]
        self._remember_attempt()
        steps = list(self._steps.values())
        write_bedside_report(
            folder / REPORT, summary, self._form, self.finding, steps, earlier, signature, self._started
        )

    def _take_form(self) -> None:
        session = self.session
        if self._form:
            return
        if self.setup.simulated:
            session.show(form=Form(code=self.setup.patient or f"SIM-{self.setup.seed}", consent="simulated"))
        self._mark("form", "running")
        session.show(state="waiting")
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
            if self._steps[key].state == "to do" and key != "signal":
                self._first_trial = session.playlist.next_number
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
        self.session.log("step", text=text, step=asdict(step), first_trial=self._first_trial)

    def _start_and_check_signal(self) -> Verdict:
        assert self._form is not None
        try:
            self.session.show(message="Looking for the amplifier, the sound card and the trigger box")
            self.session.get_ready()
        except OSError as error:
            return Verdict("The equipment is not ready.", str(error), blocks=True)
        self.session.log("form", **self._form.to_json())
        return self._check_signal()

    def _check_signal(self) -> Verdict:
        session = self.session
        session.show(message=f"Checking the signal for {SECONDS:.0f} s")
        session.ask("strike", seconds=SECONDS)
        verdict = session.work(check_signal, session.crew.recordings[-1], session.progress.struck)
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
        if self.setup.calibration and self.threshold is not None:
            if self.needs_check() and (problem := self.check_calibration()):
                session.depart(problem)
                self.calibration = None
                session.crew.score_with(None)
            else:
                self._frozen = self.protocol.trials.block_levels(self.threshold)
                return self._calibrated()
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
        searched = sum(t.extra.get("phase") == "calibration" for b in session.playlist.blocks for t in b)
        n_trials = len(levels) * max(math.ceil(self.protocol.blocks - searched / len(levels)), 1)
        self.expect(n_trials - self._n_in_step)
        session.play(lambda: self.next_block(levels, "passive") if self._n_in_step < n_trials else None)
        trials = [t for t in session.history.trials if t.event.extra.get("trial", 0) >= self._first_trial]
        n_scored = sum(math.isfinite(trial.score) for trial in trials)
        found = f"{n_scored} of {len(trials)} trials were scored."
        return Verdict(found, "" if n_scored >= 0.75 * len(trials) else "Check the electrodes, and repeat.")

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
        """Take up what an earlier run logged. The signal is checked again, and a failed step repeated."""
        past = self.session.past
        for header in past.entries("session")[:1]:
            self._started = datetime.fromisoformat(header["started"])
        for answers in past.entries("form"):
            self._set_form(Form.from_json(answers))
        for entry in past.entries("step"):
            if "step" in entry and (step := Step(**entry["step"])).key != "signal":
                self._steps[step.key] = replace(step, state="to do") if step.state == "failed" else step
                self._first_trial = entry["first_trial"]
        for entry in past.entries("frozen"):
            self._frozen = entry["levels"]
        for entry in past.entries("strike"):
            self.session.show(struck=frozenset(entry["names"]))
