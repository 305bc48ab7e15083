"""The stimulus and the recorder as a session uses them. They step alike on a real and a simulated clock."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ....acquisition.inlet import Source
from ....acquisition.outlet import LogOutlet
from ....acquisition.recorder import Recorder
from ....stimulus.listener import SimulatedListener
from ....stimulus.messages import Message, Record, Sounding
from ....stimulus.player import Player
from ....stimulus.screens import Screens
from ....stimulus.speaker import SilentSpeaker, open_speaker
from ....stimulus.triggers import Port
from ...simulation.listener import Percept
from ..setup import Setup
from .rig import Flow

EEG_TIMEOUT = 2.0
"""Seconds without a sample after which the EEG counts as stopped."""
_PUBLISHED = ("trial", "strike")
"""The rest of the log holds the study code, the form and notes on care, and never leaves the file."""


class Stimulus:
    """A player and, in a simulation, the patient who listens to it and whose percepts go to `air`."""

    def __init__(
        self, setup: Setup, port: Port, clock: Callable[[], float], air: Callable[[Percept], None]
    ) -> None:
        protocol = setup.protocol
        assert protocol is not None
        self._listener = setup.simulated.listener() if setup.simulated else None
        self._air = air
        self._percepts: dict[int, Percept] = {}
        screens = self._screens(setup, clock) if protocol.has_screens else None
        if setup.cart and setup.cart.device:
            speaker = open_speaker(setup.cart.device, protocol.sound.sfreq, clock)
        else:
            speaker = SilentSpeaker(protocol.sound.sfreq, clock)
        self.player = Player(protocol, speaker, port, clock, setup.level, setup.seed, screens)

    def step(self) -> list[Message]:
        return [self._simulate(message) for message in self.player.step()]

    def _screens(self, setup: Setup, clock: Callable[[], float]) -> Screens:
        if setup.simulated and (setup.headless or setup.speed != 1):
            return SimulatedListener(clock, setup.seed, self._late)
        from ....stimulus.window import Window

        assert setup.protocol is not None
        window = Window(setup.protocol, clock, rehearsal=setup.simulated is not None)
        return SimulatedListener(clock, setup.seed, self._late, window) if setup.simulated else window

    def _late(self, trial: int) -> float:
        return self._percepts[trial].sizes.get("late", 0.0)

    def _simulate(self, message: Message) -> Message:
        if self._listener is None:
            return message
        match message:
            case Sounding(trial, onset):
                self._percepts[trial.number] = self._listener.hear(onset, trial.snr_db)
                self._air(self._percepts[trial.number])
            case Record(entry={"kind": "trial", "trial": int(number)}):
                truth = {"simulated": 1, "true_high": int(self._percepts[number].high)}
                return replace(message, entry=message.entry | truth)
            case Record(entry={"kind": "feedback", "trial": int(number), "feedback": float(value)}):
                self._listener.reward(self._percepts[number], value)
        return message


class Tape:
    """A recorder that says when the EEG stops and starts, and publishes trial records if asked to."""

    def __init__(
        self, path: Path, sources: Sequence[Source], clock: Callable[[], float], setup: Setup
    ) -> None:
        self.recorder = Recorder(path, sources, clock, setup.codes, simulated=setup.simulated is not None)
        self._outlet = LogOutlet(sources[0].header) if setup.publish and sources else None
        self._clock = clock
        self._heard = clock()
        self._flowing: bool | None = None if sources else True
        self._expects_eeg = bool(sources)

    def log(self, time: float, entry: dict[str, Any]) -> None:
        self.recorder.log(time, entry)
        if self._outlet and entry["kind"] in _PUBLISHED:
            self._outlet.log(time, entry)

    def watch(self, n_samples: int) -> list[Flow]:
        """Given what the recorder's latest step wrote, a `Flow` if that has changed."""
        before = self._flowing
        if n_samples:
            self._heard, self._flowing = self._clock(), True
        elif self._expects_eeg and self._clock() - self._heard > EEG_TIMEOUT:
            self._flowing = False
        return [Flow(bool(self._flowing))] if self._flowing != before else []
