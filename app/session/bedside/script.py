"""The guided session: form, signal check, hearing check, search for the threshold, passive run, report."""

import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ....calibration.file import Calibration
from ....calibration.finding import Finding
from ....calibration.training import AtChance
from ....stimulus.schedule import hearing_block
from ...reports.session import SessionSummary
from ..control.playlist import Block
from ..control.session import Session
from ..folder import CALIBRATION, FINDING, recordings_in
from ..results.summary import Results
from ..scripts import jobs
from ..scripts.script import Script, in_phase
from ..store.patients import PatientStore
from .level_search import LevelSearch
from .paperwork import Paperwork
from .signal_check import SECONDS, check_signal
from .steps import Steps, Verdict

_SETTLED = 1.5
"""Seconds without a further score of the examination, after which the report is written again."""


class Bedside(Script):
    def __init__(self, session: Session, calibration: Calibration | None) -> None:
        super().__init__(session, calibration)
        self.finding: Finding | None = None
        self._steps = Steps(session)
        self._steps.recall(retry=not (self.setup.folder / FINDING).exists())
        self._papers = Paperwork(session, self._store())
        self._frozen: list[float | None] | None = None
        self._given = calibration is not None
        """Whether there is a calibration from elsewhere that the calibration step has yet to try."""
        for entry in session.past.entries("frozen"):
            self._frozen = entry["levels"]
        for entry in session.past.entries("strike"):
            session.show(struck=frozenset(entry["names"]))
        self.conductor.before_resuming = self._check_after_pause

    def perform(self) -> None:
        steps = self._steps
        self._take_form()
        played_out = steps["passive"].state == "done" or steps["report"].state != "to do"
        if not (played_out or (self.setup.folder / FINDING).exists()):
            # From the start, so that an attempt which ends badly is listed too.
            self._papers.remember_attempt()
            steps.set("signal", "to do")
            steps.guide("signal", self._start_and_check_signal)
            steps.guide("hearing", self._check_hearing)
            steps.guide("calibration", self._calibrate)
            if steps["calibration"].state == "done":
                steps.guide("passive", self._listen)
        self._begin_report()

    def conclude(self) -> Results:
        """Write the report, and again after each examination and signature until the operator leaves."""
        session, papers = self.session, self._papers
        if session.past.files and not self.complete and not session.playlist.onsets:
            raise ValueError(
                "Nothing was played, so the session has no finding yet and can be resumed again."
            )
        self._begin_report()
        self._find()
        while True:
            last = session.unattended or session.desk.leaving
            session.catch_up()
            n_written, n_signatures = papers.n_changes, papers.n_signatures
            try:
                results = self.write()
            except OSError as error:
                if last:
                    raise
                session.show(alert=f"The report could not be saved: {error}. Make room, then press Repeat.")
                self._await_changes(n_written, "repeat")
                continue
            session.show(alert="", signed=n_signatures)
            session.catch_up()
            if not last:
                self._await_changes(n_written)
            if papers.n_changes == n_written:
                return replace(results, finding=self.finding)

    def write_report(self, path: Path, summary: SessionSummary) -> None:
        self._papers.write(path, summary, self.finding, self._steps.all)

    def _store(self) -> PatientStore | None:
        return None if self.setup.simulated else PatientStore(self.setup.patient)

    def _take_form(self) -> None:
        if self._papers.form is None:
            self._steps.set("form", "running")
            self.session.show(state="waiting", steps=self._steps.all, current="form")
            self._papers.take_form()
        self._steps.set("form", "done")

    def _begin_report(self) -> None:
        """The operator examines the patient while the recording is closed and analysed."""
        self._steps.mark("report", "running")
        self.session.desk.standing["form"] = self._papers.amend

    def _await_changes(self, n_written: int, *offered: str) -> None:
        """Until the operator leaves, takes what is offered, signs, or rests from entering scores."""
        session, papers = self.session, self._papers
        session.desk.standing["sign"] = papers.sign
        saved = f"Signed and saved in {self.setup.folder}. Finish closes the window."
        session.show(state="waiting", message=saved if papers.n_signatures and not offered else "")
        n_seen, n_signatures, patience = n_written, papers.n_signatures, math.inf

        def stirred() -> bool:
            return session.desk.leaving or papers.n_changes != n_seen

        while not session.ask(*offered, seconds=patience, unless=stirred) and stirred():
            if session.desk.leaving or papers.n_signatures != n_signatures:
                break
            n_seen, patience = papers.n_changes, _SETTLED
        session.catch_up()

    def _find(self) -> None:
        session, steps = self.session, self._steps
        if not len(session.history):
            steps.mark("report", "failed", "No trial was played.")
            return
        session.show(message="Working out the finding")
        try:
            self.finding = session.work(jobs.find, recordings_in(self.setup.folder))
        except (OSError, ValueError) as error:
            fault = session.sound.fault = f"The analysis failed: {error}"
            session.depart(fault)
            steps.mark("report", "failed", "There is no finding.", fault)
            return
        steps.mark("report", "done", f"{self.finding.headline}\n\n{self.finding.explanation}")
        if self.calibration and self.finding.outcome == "two-state":
            # A full disk is told of when the report is written.
            with suppress(OSError):
                self.adopt(replace(self.calibration, two_states_shown=True))

    def _start_and_check_signal(self) -> Verdict:
        assert self._papers.form is not None
        try:
            self.session.show(message="Looking for the amplifier, the sound card and the trigger box")
            self.session.get_ready()
        except OSError as error:
            return Verdict("The equipment is not ready.", str(error), blocks=True)
        self.session.log("form", **self._papers.form.to_json())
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
        self.expect(plan.sounds + plan.noise - self._steps.n_trials)

        def next_block() -> Block | None:
            number, first = len(playlist.blocks) + 1, playlist.next_number
            block = hearing_block(self.protocol, number, first, self.setup.seed)
            return None if self._steps.n_trials else in_phase(block, "hearing")

        self.conductor.play(next_block)
        hearing = self.session.work(jobs.check_hearing, self.session.crew.recordings, self._steps.first_trial)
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
            self._steps.begin("calibration")
        if self.calibration:
            self.discard_calibration()
        plan = LevelSearch(self, self._steps.first_trial).run()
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
        self.expect(n_trials - self._steps.n_trials)
        self.conductor.play(
            lambda: self.next_block(levels, "passive") if self._steps.n_trials < n_trials else None
        )
        trials = [
            t for t in session.history.trials if t.event.extra.get("trial", 0) >= self._steps.first_trial
        ]
        n_scored = sum(math.isfinite(trial.score) for trial in trials)
        found = f"{n_scored} of {len(trials)} trials were scored."
        return Verdict(found, "" if n_scored >= 0.75 * len(trials) else "Check the electrodes, and repeat.")

    @property
    def _n_searched(self) -> int:
        blocks = self.session.playlist.blocks
        return sum(trial.extra.get("phase") == "calibration" for block in blocks for trial in block)
