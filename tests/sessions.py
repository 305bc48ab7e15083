"""Small, quick sessions for tests, and an operator to attend them."""

import math
import subprocess
import sys
import time

from limen.app.session.updates import Action, Progress
from limen.app.simulation.patient import Patient
from limen.decoder.trial import ScoredTrial
from limen.stimulus.protocol import Protocol, load_protocol

LIMEN = [sys.executable, "-m", "limen.app"]
TEN_TWENTY = tuple("Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 Cz C4 T8 P7 P3 Pz P4 P8 O1 O2 CPz FCz".split())  # noqa: SIM905


def small_patient(kind="two-state", seed=0, **more):
    """Few channels, a low rate and a strong response."""
    return Patient(kind, seed, **{"strength": 1.4, "names": TEN_TWENTY, "sfreq": 125.0} | more)


def quick_protocol(name="passive", blocks=2, interval=(1.3, 1.5), **more):
    settings = load_protocol(name).model_dump(exclude_unset=True)
    settings["trials"]["interval"] = list(interval)
    return Protocol.model_validate(settings | {"blocks": blocks} | more)


def simulated_run(protocol, folder, patient=None, **options):
    from limen.app.session.run import run

    code = options.pop("code", None)
    options = {"speed": math.inf, "headless": True, "patient": code} | options
    return run(protocol, folder, simulate=patient or small_patient(), **options)


def limen(*args, check=True):
    done = subprocess.run([*LIMEN, *map(str, args)], capture_output=True, text=True, timeout=240)
    assert not check or done.returncode == 0, done.stderr
    return done


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)
    return result


class Operator:
    """Watches a running session as the dashboard would."""

    def __init__(self, running):
        self.running, self.progress, self.trials = running, Progress("", "starting"), []

    def until(self, condition, seconds=60):
        def look():
            for update in self.running.poll():
                if isinstance(update, Progress):
                    self.progress = update
                elif isinstance(update, ScoredTrial):
                    self.trials.append(update)
            assert condition() or self.progress.state != "finished", self.progress.alert
            return condition()

        return wait_until(look, seconds)

    def sees_scored(self, n_more=1):
        def scored():
            return sum(trial.status == "scored" for trial in self.trials)

        wanted = scored() + n_more
        self.until(lambda: scored() >= wanted)

    def is_told(self, words):
        """The session pauses, falls silent and says why."""
        self.until(lambda: words in self.progress.alert and "resume" in self.progress.actions)
        assert self.progress.state == "paused"

    def does(self, name, value=None):
        self.running.send(Action(name, value))

    def resumes(self):
        self.until(lambda: "resume" in self.progress.actions)
        self.does("resume")
        self.until(lambda: self.progress.state == "running")
