"""A running session: it plays blocks, takes in results, obeys the operator and stops the sound at any fault.

A script drives it with ordinary blocking calls. All waiting goes through `tick`, so the same script runs
on the real clock and on a simulated one.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from queue import SimpleQueue
from typing import Any

from ....acquisition.feed import Note
from ....decoder.trial import SCORED, ScoredTrial
from ....stimulus.messages import Halt, Play, Record, Silent, Sounding, Spoil
from ..results.history import Closed, History, Opened
from ..rigs.rig import Flow, Lost, Ready, Report, Rig, T
from ..setup import Setup
from ..store.patients import PatientStore
from ..updates import Action, Progress, Update
from .crew import Crew
from .intake import Following, Intake
from .journal import Journal
from .meter import Meter
from .playlist import Block, Playlist, block_entry

_SPOILERS = ("alarm", "care", "roused", "talking")
"""Notes of things that mask the sound or move the patient."""
_NO_EEG = "No EEG has arrived for 2 s. Check the amplifier, its battery and its LSL connector."
_UNATTENDED_TRIES = 5
_LONGEST_FADE = 10.0
"""Seconds after which a stimulus that has not fallen silent counts as hung."""


class Finished(Exception):
    """The operator, or the limit of sound, has ended the session."""


class Session:
    def __init__(
        self, setup: Setup, rig: Rig, emit: Callable[[Update | Following], None], past: History
    ) -> None:
        """`past` is what an earlier run of this session recorded; it is empty unless that is resumed."""
        self.setup, self.rig, self.emit, self.past = setup, rig, emit, past
        self.crew = Crew(setup, rig)
        self.log = Journal(rig, self.crew)
        self.intake = Intake(emit)
        self.playlist = Playlist.recalled(past)
        limited = setup.audible and not setup.simulated
        self.meter = Meter(setup.level, PatientStore(setup.patient) if limited else None, setup.volunteer)
        self.progress = Progress(setup.title, "starting", sound=setup.sound, patient=setup.patient or "")
        self.max_trials = setup.max_trials
        self.actions: SimpleQueue[Action] = SimpleQueue()
        self.watchers: list[Callable[[ScoredTrial], None]] = []
        """Called with each new trial, in the session's own thread. They must be quick."""
        self.before_resuming: Callable[[], str] = lambda: ""
        """A check after a pause; it returns what is wrong, if anything."""
        self.leaving = False
        """Whether the operator has asked to finish."""
        self.fault = ""
        """What has paused the session, until it is resumed."""
        self._paused = False
        """Set by a stop, a pause or a fault, even between blocks. Only the operator's answer clears it."""
        self._playing = self._sounding = self._ending = False
        self._offered: frozenset[str] = frozenset()
        self._answer: Action | None = None
        self._n_faults = 0
        self._shown: Progress | None = None

    @property
    def history(self) -> History:
        return self.intake.history

    @property
    def unattended(self) -> bool:
        """A simulated session without a window asks no questions."""
        return self.setup.headless and self.setup.simulated is not None

    def depart(self, text: str) -> None:
        """Note, for the report, a way in which the session has differed from its protocol."""
        self.log("departure", text=text)

    def show(self, **changes: Any) -> None:
        self.progress = replace(self.progress, **changes)

    def tick(self) -> None:
        """Let a moment pass, and deal with whatever happened in it."""
        self._publish()
        for report in self.rig.wait(hurry=self.unattended or self.progress.state == "running"):
            self._take(report)
        # One a tick, so that the script sees each answer before the next.
        if not self.actions.empty():
            self._obey(self.actions.get())
        self.meter.step(self.rig.clock())
        if self._sounding and not self._ending:
            self._heed_meter()

    def tick_until(self, done: Callable[[], object], seconds: float = math.inf) -> bool:
        deadline = self.rig.clock() + seconds
        while not done() and self.rig.clock() < deadline:
            self.tick()
        return bool(done())

    def ask(self, *names: str, seconds: float = math.inf) -> Action | None:
        """Offer these actions, and wait for the operator to take one."""
        self._offered, self._answer = frozenset(names), None
        try:
            self.tick_until(lambda: self._answer, seconds)
        finally:
            self._offered = frozenset()
        return self._answer

    def work(self, job: Callable[..., T], *args: Any) -> T:
        """Wait for a job in the worker. If the worker dies, another has one more try."""

        def attempt() -> T:
            future = self.rig.submit(job, *args)
            self.tick_until(future.done)
            return future.result()

        try:
            return attempt()
        except ChildProcessError:
            return attempt()

    def get_ready(self) -> None:
        """Start whichever parts are not running, and wait for EEG. Raises `OSError` if that fails."""
        self.crew.start_missing()
        self.tick_until(lambda: not self.crew.starting)
        if self.crew.error:
            raise OSError(self.crew.error)
        if not self.tick_until(lambda: self.crew.flowing, 10.0):
            raise OSError(_NO_EEG)

    def play(
        self, next_block: Callable[[], Block | None], meanwhile: Callable[[], None] = lambda: None
    ) -> None:
        """Play what is pending, and then blocks until there is no next one. Returns when all are scored.

        The next block is asked for as the last trial of the one before begins, so that it joins on.
        """
        self._playing, more = True, True
        if not self._paused:
            self._go_on()
        while more or self.playlist.n_pending or (self._sounding and not self._paused):
            if self._paused:
                self._sit_out_pause()
            elif more and not self.playlist.n_pending:
                more = self._queue(next_block())
            else:
                self.tick()
                meanwhile()
        self._await_silence()
        self._playing = False
        self.show(state="running")
        self._await_scores()

    def stop_recording(self) -> None:
        """Fade out, let the last trial be scored, and close the recording. Nothing interrupts this."""
        self._ending, self._playing = True, False
        self.show(state="running", message="Saving")
        if self._sounding:
            self.rig.command(Halt())
        self._await_silence()
        self._await_scores()
        self.meter.stop(self.rig.clock())
        self.log("end")
        self.crew.stop_recording()
        self.tick_until(lambda: self.history.complete or not self.crew.scoring, 30.0)
        self.crew.stop_scoring()

    def finish(self, message: str) -> None:
        self.show(state="finished", message=message)
        self._publish()

    def _queue(self, block: Block | None) -> bool:
        if block and self.max_trials is not None:
            block = block[: max(self.max_trials - self.playlist.n_planned, 0)]
        if block:
            self.playlist.add(block)
            self.log("block", **block_entry(block))
            self._send(block)
        return bool(block)

    def _send(self, block: Block) -> None:
        self._sounding = True
        self.rig.command(Play(block))

    def _await_silence(self) -> None:
        if not self.tick_until(lambda: not self._sounding, _LONGEST_FADE):
            self._lose(Lost("stimulus", "the stimulus process does not answer"))

    def _await_scores(self) -> None:
        last = max(self.playlist.onsets, default=0)
        self.tick_until(lambda: self.intake.last_trial >= last or not self.crew.flowing, 3.0)

    def _go_on(self, check: Callable[[], str] = lambda: "") -> None:
        """Play the pending trials if all is well, and otherwise stay paused and say why."""
        self.show(state="running", alert="")
        self.meter.look_again()
        self._heed_meter()
        try:
            self.get_ready()
        except OSError as error:
            self._pause(str(error))
        if not self._paused and (problem := check()):
            self._pause(problem)
        if not self._paused:
            self.intake.start_afresh()
            for block in self.playlist.pending:
                self._send(block)

    def _sit_out_pause(self) -> None:
        self.show(state="paused")
        self._await_silence()
        if self.unattended and self.fault:
            self._n_faults += 1
            if self._n_faults > _UNATTENDED_TRIES:
                raise OSError(self.fault)
            self._paused, self.fault = False, ""
        else:
            self.ask("resume")
        self.log("resume")
        self._go_on(self.before_resuming)

    def _pause(self, fault: str = "", at_once: bool = False) -> None:
        """The sound never comes back by itself while a person is listening."""
        # Whatever the session believes: the player's word that it is silent may have crossed a `Play`.
        self.rig.command(Halt(at_once))
        if fault and fault != self.progress.alert:
            self.show(alert=fault)
            self.log("alert", text=fault)
        if self._playing:
            if not self._paused:
                self.log("stop" if at_once else "pause")
            self.show(state="paused")
        if self._playing or not fault:
            self._paused, self.fault = True, fault or self.fault

    def _heed_meter(self) -> None:
        if reason := self.meter.refusal:
            self.depart(reason)
            self.show(alert=reason)
            raise Finished
        if self.meter.error and not self._paused:
            self._pause(self.meter.error)

    def _obey(self, action: Action) -> None:
        match action.name:
            case "stop" | "pause":
                self._pause(at_once=action.name == "stop")
            case "finish":
                self.leaving, self._answer = True, action
                if not self._ending:
                    raise Finished
            case "note":
                self.log("note", text=action.value)
                if action.value in _SPOILERS:
                    self.rig.command(Spoil(f"noted: {action.value}"))
            case "strike" if not self._ending:
                self.show(struck=frozenset(action.value))
                self.log("strike", names=sorted(action.value))
            case name if name in self._offered:
                self._answer = action
                if not self._ending:
                    self._paused, self.fault = False, ""

    def _take(self, report: Report) -> None:
        match report:
            case Sounding(trial, onset):
                self._sounding = True
                self.playlist.sounded(trial.number, onset)
                if problem := self.intake.expect_trial():
                    self._pause(problem)
            case Record(entry=entry):
                self._sounding |= entry["kind"] == "sound on"
                self.meter.notice(report)
            case Silent(error=error):
                self._sounding = False
                if error:
                    self._lose(Lost("stimulus", error))
            case Ready(part):
                self.crew.ready(part)
                if part == "recorder":
                    self.log.begin_file(self.setup.header(), self.progress.struck)
            case Lost():
                self._lose(report)
            case Flow(flowing):
                self.crew.flowing = flowing
                if not flowing:
                    self._pause(_NO_EEG)
                elif self.progress.alert == _NO_EEG:
                    self.show(alert="The EEG stopped and is back. Resume when ready." if self._paused else "")
            case Opened() | ScoredTrial() | Note() | Closed():
                if trial := self.intake.take(report, self.crew.recordings):
                    self._take_trial(trial)

    def _take_trial(self, trial: ScoredTrial) -> None:
        for watcher in self.watchers:
            watcher(trial)
        # With another program playing there is no resuming, which is what clears an alert.
        if not self.setup.protocol and trial.status == SCORED:
            self.show(alert="")

    def _lose(self, lost: Lost) -> None:
        if lost.part == "stimulus":
            self._sounding = False
            self.meter.stop(self.rig.clock())
        if self._ending:
            self.crew.lose(lost, replace_it=False)
        else:
            self._pause(self.crew.lose(lost))

    def _publish(self) -> None:
        progress, actions = self.progress, set(self._offered)
        if progress.state != "finished":
            actions.add("finish")
        if self.crew.recording:
            actions.add("note")
        if self._playing and not self._paused:
            actions |= {"pause", "stop"}
        elif self.setup.protocol and progress.state == "starting":
            actions.add("stop")
        left = None
        if progress.planned is not None and not self._ending:
            to_play = progress.planned - self.playlist.n_planned + self.playlist.n_pending
            left = round(min(to_play * self.playlist.pace(self.setup.pace), self.meter.seconds_left))
        progress = replace(progress, actions=frozenset(actions), seconds_left=left)
        if progress != self._shown:
            self._shown = progress
            self.emit(progress)
